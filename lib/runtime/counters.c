#include "lib/runtime/counters.h"

#include "lib/runtime/modules.h"
#include "lib/runtime/region.h"

#define FIRST_TABLE_BITS 8
#define GROWTH_BITS 2

static struct counter_row no_row;
const struct open_table no_counters = {.rows = (char *)&no_row};

static struct counter_row discarded;
static uint32_t current_stage;

static unsigned table_bits(const struct open_table *table)
{
	return __builtin_popcountll(table->last_offset);
}

static struct open_table *add_table(struct thread *self, uint32_t stage, unsigned bits)
{
	uint32_t rows = 1U << bits;
	uint32_t page;

	if (self->table_count == MAX_TABLES || rows > MAX_TABLE_ROWS)
		return NULL;

	struct counter_row *memory = region_allocate(rows * sizeof(*memory), &page);

	if (!memory)
		return NULL;

	uint32_t index = __atomic_fetch_add(&self->table_count, 1, __ATOMIC_RELAXED);

	/* The increment is atomic, and checked again, for a signal handler that got in between. */
	if (index >= MAX_TABLES) {
		self->table_count = MAX_TABLES;
		return NULL;
	}
	self->tables[index] =
		(struct open_table){(char *)memory, (rows - 1) * sizeof(*memory), stage, rows / 2};
	self->slot->tables[index] = (struct counter_table){page, rows, stage};
	/* Release: harvest_slot() in the sampler reads only the tables below the count. */
	STORE_RELEASE(self->slot->table_count, self->table_count);
	return &self->tables[index];
}

static struct open_table *newest_table(struct thread *self, uint32_t stage)
{
	for (uint32_t index = self->table_count; index-- > 0;) {
		if (self->tables[index].stage == stage && self->tables[index].rows)
			return &self->tables[index];
	}
	return add_table(self, stage, FIRST_TABLE_BITS);
}

static void use_table(struct thread *self, const struct open_table *table)
{
	if (LOAD(self->counters) == table)
		return;
	/* Sequential, with counters_set_stage(): either it resets this or we see its stage. */
	__atomic_store_n(&self->counters, table, __ATOMIC_SEQ_CST);
	if (__atomic_load_n(&current_stage, __ATOMIC_SEQ_CST) != table->stage)
		STORE(self->counters, &no_counters);
}

/* Atomic against a signal handler that claims the same row. */
static bool claim(struct counter_row *row, uint64_t key, uint64_t tag)
{
	uint64_t free_key = 0;

	if (!__atomic_compare_exchange_n(&row->key, &free_key, key, false, __ATOMIC_RELAXED,
					 __ATOMIC_RELAXED))
		return false;
	STORE(row->tag, tag);
	/* Release: harvest_table() in the sampler reads the key and tag once it sees a count. */
	__atomic_thread_fence(__ATOMIC_RELEASE);
	return true;
}

static bool key_is_code(uint64_t tag)
{
	enum row_type type = ROW_TAG_TYPE(tag);

	return type == ROW_ARC || type == ROW_ACQUIRE || type == ROW_REGION;
}

static COLD struct counter_row *add_row(struct thread *self, uint64_t key, uint64_t tag)
{
	struct open_table *table = newest_table(self, LOAD(current_stage));

	while (table) {
		struct counter_row *row = counters_probe(table, key, tag);

		use_table(self, table);
		if (row && row->key)
			return row;
		if (!row || !table->free_rows) {
			table = add_table(self, table->stage, table_bits(table) + GROWTH_BITS);
		} else if (claim(row, key, tag)) {
			table->free_rows--;
			if (key_is_code(tag))
				modules_note_code(key);
			return row;
		}
	}
	region_count_loss(LOSS_COUNTS);
	return &discarded;
}

struct counter_row *counters_insert(struct thread *self, uint64_t key, uint64_t tag)
{
	struct counter_row *row = counters_find(self, key, tag);

	return row ? row : add_row(self, key, tag);
}

static void close_table(struct thread *thread)
{
	/* Sequential: see use_table(). */
	__atomic_store_n(&thread->counters, &no_counters, __ATOMIC_SEQ_CST);
}

void counters_publish_stage(void)
{
	STORE(region->stage, LOAD(current_stage));
	STORE(region->stage_ns, LOAD(current_stage) || region->stage_ns ? now_ns() : 0);
}

void counters_set_stage(uint32_t stage)
{
	/* Sequential: see use_table(). */
	if (!region || __atomic_exchange_n(&current_stage, stage, __ATOMIC_SEQ_CST) == stage)
		return;
	threads_for_each(close_table);
	counters_publish_stage();
}
