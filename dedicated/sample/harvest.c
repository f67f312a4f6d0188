#include "dedicated/sample/harvest.h"

#include "dedicated/sample/paths.h"
#include "dedicated/sample/transitions.h"

/* Far more than any real count or total; a larger one is damage. */
#define MAX_PLAUSIBLE (1ULL << 56)

struct harvest {
	struct image *image;
	struct intern *counters;
	int sign;
	/* A damaged region could list its whole self as every table of every slot. */
	size_t unread_bytes;
};

static bool translate_object_row(struct image *image, const struct counter_row *row,
				 struct counter_key *key)
{
	key->id = image_class(image, row->tag % (1U << ROW_CLASS_BITS));
	if (key->type == ROW_ACQUIRE || key->type == ROW_WAIT)
		key->key = image_call_site(image, row->key);
	if (key->type == ROW_WAIT || key->type == ROW_HELD)
		key->bucket = (uint8_t)(row->tag >> ROW_CLASS_BITS);
	if (key->type == ROW_INSTANCE) {
		key->key = image_data(image, row->key);
		key->key = key->key ? key->key : CODE_ADDRESS(row->key);
	}
	if (key->type == ROW_HELD_INSTANCE) {
		key->key = row->key;
		/* Forked processes have different locks at one address, unless they share it. */
		key->caller = row->tag >> ROW_CLASS_BITS & 1 ? 0 : image->pid;
	}
	return key->id >= 0 && key->bucket < WAIT_BUCKETS;
}

static bool translate(struct image *image, const struct counter_row *row, struct counter_key *key)
{
	key->type = ROW_TAG_TYPE(row->tag);
	switch (key->type) {
	case ROW_ARC:
		key->key = function_code(image, row->key);
		key->caller = function_code(image, row->tag);
		return key->key;
	case ROW_REGION:
		key->key = function_code(image, row->key | FUNCTION_REGION);
		key->id = (uint32_t)row->tag;
		return key->key && key->id < REGION_PART_COUNT;
	case ROW_EVENT:
		key->key = origin_node(image, row->key - 1) + 1;
		key->id = image_event(image, (uint32_t)row->tag);
		return key->id >= 0;
	default:
		return key->type < ROW_TYPE_COUNT && translate_object_row(image, row, key);
	}
}

static void add_row(const struct harvest *harvest, int32_t stage, const struct counter_row *row)
{
	struct counter_key key = {.stage = stage};

	if (stage != STAGE_PAUSED && row->count < MAX_PLAUSIBLE && row->total < MAX_PLAUSIBLE &&
	    translate(harvest->image, row, &key))
		facts_count(harvest->image->facts, harvest->counters, &key,
			    (struct counter_value){harvest->sign * (int64_t)row->count,
						   harvest->sign * (int64_t)row->total});
}

static void harvest_table(const struct harvest *harvest, const struct counter_table *table,
			  const struct counter_row *rows)
{
	int32_t stage = image_stage(harvest->image, table->stage);

	harvest->image->view = (struct address_view){.layout = table->layout};
	for (uint32_t i = 0; i < table->rows; i++) {
		/* Acquire: claim() sets the key and tag before the row's first count. */
		uint64_t count = LOAD_ACQUIRE(rows[i].count);
		struct counter_row row = {LOAD(rows[i].key), LOAD(rows[i].tag), count,
					  LOAD(rows[i].total)};

		if (ROW_TAG_TYPE(row.tag) == ROW_ARC || ROW_TAG_TYPE(row.tag) == ROW_ACQUIRE)
			row.total = 0;
		if (row.key && (row.count || row.total))
			add_row(harvest, stage, &row);
	}
}

static void harvest_block(struct harvest *harvest, const struct counter_block *block)
{
	/* Acquire: add_block() sets the page last. */
	uint32_t page = LOAD_ACQUIRE(block->page);
	size_t bytes = LOAD(block->bytes);
	const struct counter_row *next = image_at(harvest->image, page, bytes);

	if (!next || bytes > harvest->unread_bytes)
		return;
	harvest->unread_bytes -= bytes;
	/* A table's heading takes the room of one row. */
	for (const struct counter_row *end = next + bytes / sizeof(*next); next < end;) {
		const struct counter_table *shared = (const void *)next++;
		/* Acquire: add_table() sets the size last. */
		uint32_t rows = LOAD_ACQUIRE(shared->rows);

		if (!rows || rows > end - next)
			return;
		harvest_table(
			harvest,
			&(struct counter_table){rows, LOAD(shared->stage), LOAD(shared->layout)},
			next);
		next += rows;
	}
}

/* A wait counts itself only as it ends, and an idle or deadlocked thread's never does. */
static void harvest_open_wait(const struct harvest *harvest, const struct slot *slot,
			      uint64_t time_ns)
{
	struct image *image = harvest->image;
	struct transition wait;

	if (!LOAD(slot->identity.tid) || !transition_read(slot, transition_latest(slot), &wait) ||
	    !wait.object_class || (wait.flags & (TRANSITION_CLOSING | TRANSITION_LAPSES)) ||
	    wait.time_ns >= time_ns)
		return;

	int32_t stage = image_stage(image, LOAD(image->header->stage));
	uint64_t wait_ns = time_ns - wait.time_ns;

	add_row(harvest, stage,
		&(struct counter_row){wait.site,
				      ROW_WAIT_TAG(wait.object_class, wait_bucket(wait_ns)), 1,
				      wait_ns});
	add_row(harvest, stage,
		&(struct counter_row){1, ROW_TAG(ROW_LONGEST, wait.object_class), 1, wait_ns});
}

static void harvest_slot(struct harvest *harvest, const struct slot *slot, uint64_t time_ns)
{
	struct address_view view = harvest->image->view;

	for (uint32_t i = 0; i < MAX_COUNTER_BLOCKS; i++)
		harvest_block(harvest, &slot->counter_blocks[i]);
	harvest->image->view = view;
	harvest_open_wait(harvest, slot, time_ns);
}

void harvest_counters(struct image *image, struct intern *counters, int sign, uint64_t time_ns)
{
	image_refresh(image);

	struct harvest harvest = {image, counters, sign, image->mapped_bytes};

	for (uint32_t index = 0, count = image_slot_count(image); index < count; index++) {
		const struct slot *slot = image_slot(image, index);

		if (slot)
			harvest_slot(&harvest, slot, time_ns);
	}
}

void harvest_troubles(const struct image *image, struct facts *facts)
{
	if (!image->header)
		return;

	uint32_t bypassed = LOAD(image->header->bypassed);

	for (int loss = 0; loss < LOSS_COUNT; loss++)
		facts->runtime_losses[loss] += LOAD(image->header->losses[loss]) % MAX_PLAUSIBLE;
	facts->warnings[WARN_HOOKS_BYPASSED] |= (bypassed & BYPASS_HOOKS) != 0;
	facts->warnings[WARN_PTHREAD_BYPASSED] |= (bypassed & BYPASS_PTHREAD) != 0;
	facts->warnings[WARN_OPENMP_BYPASSED] |= (bypassed & BYPASS_OPENMP) != 0;
}
