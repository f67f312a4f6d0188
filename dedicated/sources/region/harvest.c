#include "dedicated/sources/region/harvest.h"

#include "dedicated/sources/region/catalog.h"
#include "dedicated/sources/region/paths.h"
#include "dedicated/sources/region/transitions.h"

/* Far more than any real count or total; a larger one is damage. */
#define MAX_PLAUSIBLE (1ULL << 56)

struct harvest {
	struct reader *reader;
	struct intern *counters;
	int sign;
	/* A damaged region could list its whole self as every table of every slot. */
	size_t unread_bytes;
};

static bool translate_object_row(struct reader *reader, const struct counter_row *row,
				 struct counter_key *key)
{
	key->id = catalog_class(reader, row->tag % (1U << ROW_CLASS_BITS));
	if (key->type == ROW_ACQUIRE || key->type == ROW_WAIT || key->type == ROW_FUTILE)
		key->key = space_call_site(&reader->space, row->key);
	if (key->type == ROW_WAIT || key->type == ROW_HELD)
		key->bucket = (uint8_t)(row->tag >> ROW_CLASS_BITS);
	if (key->type == ROW_INSTANCE) {
		key->key = space_data(&reader->space, row->key);
		key->key = key->key ? key->key : CODE_ADDRESS(row->key);
	}
	if (key->type == ROW_HELD_INSTANCE) {
		key->key = row->key;
		/* Forked processes have different locks at one address, unless they share it. */
		key->caller = row->tag >> ROW_CLASS_BITS & 1 ? 0 : reader->space.pid;
	}
	return key->id >= 0 && key->bucket < WAIT_BUCKETS;
}

static bool translate(struct reader *reader, const struct counter_row *row, struct counter_key *key)
{
	key->type = ROW_TAG_TYPE(row->tag);
	switch (key->type) {
	case ROW_ARC:
		key->key = function_code(reader, row->key);
		key->caller = function_code(reader, row->tag);
		return key->key;
	case ROW_ENTRY:
		key->type = ROW_ARC;
		key->id = ARC_BY_RETURN_ADDRESSES;
		key->key = space_call_site(&reader->space, row->key);
		key->caller = space_call_site(&reader->space, row->tag ^ ROW_ENTRY_TAG(0));
		return key->key;
	case ROW_REGION:
		key->key = function_code(reader, row->key | FUNCTION_REGION);
		key->id = (uint32_t)row->tag;
		return key->key && key->id < REGION_PART_COUNT;
	case ROW_PIECES:
		key->id = (uint32_t)row->tag;
		key->key =
			function_code(reader, row->key | (key->id == PIECE_TASK ? FUNCTION_TASK
										: FUNCTION_REGION));
		return key->key && key->id < PIECE_KIND_COUNT;
	case ROW_EVENT:
		key->key = origin_node(reader, row->key - 1) + 1;
		key->id = catalog_event(reader, (uint32_t)row->tag);
		return key->id >= 0;
	default:
		return key->type < ROW_TYPE_COUNT && translate_object_row(reader, row, key);
	}
}

static void add_row(const struct harvest *harvest, int32_t stage, const struct counter_row *row)
{
	struct counter_key key = {.stage = stage};

	if (stage != STAGE_PAUSED && row->count < MAX_PLAUSIBLE && row->total < MAX_PLAUSIBLE &&
	    translate(harvest->reader, row, &key))
		facts_count(harvest->reader->facts, harvest->counters, &key,
			    (struct counter_value){harvest->sign * (int64_t)row->count,
						   harvest->sign * (int64_t)row->total});
}

static void harvest_table(const struct harvest *harvest, const struct counter_table *table,
			  const struct counter_row *rows)
{
	int32_t stage = catalog_stage(harvest->reader, table->stage);

	harvest->reader->space.view = (struct address_view){.layout = table->layout};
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
	const struct counter_row *next = reader_at(harvest->reader, page, bytes);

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
	struct reader *reader = harvest->reader;
	struct transition wait;

	if (!LOAD(slot->identity.tid) || !transition_read(slot, transition_latest(slot), &wait) ||
	    !wait.object_class || (wait.flags & TRANSITION_CLOSING) || wait.time_ns >= time_ns)
		return;

	int32_t stage = catalog_stage(reader, LOAD(reader->header->stage));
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
	struct address_view view = harvest->reader->space.view;

	for (uint32_t i = 0; i < MAX_COUNTER_BLOCKS; i++)
		harvest_block(harvest, &slot->counter_blocks[i]);
	harvest->reader->space.view = view;
	harvest_open_wait(harvest, slot, time_ns);
}

void harvest_counters(struct source *source, struct intern *counters, int sign, uint64_t time_ns)
{
	struct reader *reader = reader_of(source);

	catalog_refresh(reader);

	struct harvest harvest = {reader, counters, sign, reader->mapped_bytes};

	for (uint32_t index = 0, count = reader_slot_count(reader); index < count; index++) {
		const struct slot *slot = reader_slot(reader, (int32_t)index);

		if (slot)
			harvest_slot(&harvest, slot, time_ns);
	}
}

void harvest_troubles(struct source *source, struct facts *facts)
{
	const struct reader *reader = reader_of(source);
	uint32_t bypassed = LOAD(reader->header->bypassed);

	for (int loss = 0; loss < LOSS_COUNT; loss++)
		facts->runtime_losses[loss] += LOAD(reader->header->losses[loss]) % MAX_PLAUSIBLE;
	facts->losses[LOST_REGIONS] += reader->is_cut;
	facts->warnings[WARN_HOOKS_BYPASSED] |= (bypassed & BYPASS_HOOKS) != 0;
	facts->warnings[WARN_PTHREAD_BYPASSED] |= (bypassed & BYPASS_PTHREAD) != 0;
	facts->warnings[WARN_OPENMP_BYPASSED] |= (bypassed & BYPASS_OPENMP) != 0;
}
