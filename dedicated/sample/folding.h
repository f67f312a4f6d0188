/* Shortens a call stack of any depth, as its frames are given from the root inwards. */
#ifndef QPROF_SAMPLE_FOLDING_H
#define QPROF_SAMPLE_FOLDING_H

#include "dedicated/sample/facts.h"

#define MAX_FOLDED_FRAMES 512
/* As a frame, it stands for others that are unknown or were left out. */
#define FOLDED_CUT UINT64_MAX

/*
 * A round of a recursion is dropped if all its frames occur before it. So every function stays,
 * each follows one that did call it, and one that calls itself keeps two frames. If there are still
 * too many, the middle gives way to a cut.
 */
struct folding {
	bool is_tight; /* every round is dropped, to spare the tree of nodes */
	bool is_cut;
	uint32_t count;
	uint32_t unchanged; /* the frames before it are as they were when the user last set it */
	uint64_t frames[MAX_FOLDED_FRAMES];
	uint16_t firsts[MAX_FOLDED_FRAMES]; /* where each frame first occurs */
};

void folding_begin(struct folding *folding, const struct facts *facts);
void folding_push(struct folding *folding, uint64_t frame);

#endif
