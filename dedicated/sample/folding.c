#include "dedicated/sample/folding.h"

#include <sys/param.h>

/* Of each end, when the middle is cut. */
#define END_FRAMES (MAX_FOLDED_FRAMES / 4)

void folding_begin(struct folding *folding, const struct facts *facts)
{
	folding->is_tight = call_tree_count(facts->nodes) >= MAX_NODES / 2;
	folding->is_cut = false;
	folding->count = folding->unchanged = 0;
}

static void append(struct folding *folding, uint64_t frame)
{
	uint16_t first = 0;

	folding->frames[folding->count] = frame;
	while (folding->frames[first] != frame)
		first++;
	folding->firsts[folding->count++] = first;
}

static void cut_middle(struct folding *folding)
{
	folding->count = END_FRAMES;
	folding->unchanged = MIN(folding->unchanged, END_FRAMES);
	folding->is_cut = true;
	append(folding, FOLDED_CUT);
	for (uint32_t i = MAX_FOLDED_FRAMES - END_FRAMES; i < MAX_FOLDED_FRAMES; i++)
		append(folding, folding->frames[i]);
}

void folding_push(struct folding *folding, uint64_t frame)
{
	uint32_t latest_first = 0;

	for (uint32_t i = folding->count; i-- > 0 && folding->frames[i] != FOLDED_CUT;) {
		latest_first = MAX(latest_first, folding->firsts[i]);
		if (latest_first >= i && !folding->is_tight)
			break;
		if (folding->frames[i] == frame) {
			folding->count = i + 1;
			folding->unchanged = MIN(folding->unchanged, folding->count);
			return;
		}
	}
	if (folding->count == MAX_FOLDED_FRAMES)
		cut_middle(folding);
	folding->is_cut |= frame == FOLDED_CUT;
	append(folding, frame);
}
