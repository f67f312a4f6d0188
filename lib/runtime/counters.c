#include "lib/runtime/counters.h"

#include "lib/runtime/region.h"
#include "lib/runtime/sandbox.h"

#include <string.h>

#define FIRST_TABLE_BITS 8
/* A thread may go through thousands of stages and layouts, and count little in each. */
#define LATER_TABLE_BITS 5
#define GROWTH_BITS 2
#define LARGEST_SPREAD_BITS 12
#define MAX_SHARED_BLOCK_BYTES (256U << 20)
/* Set in the layout of the open tables of counters_aside(). */
#define ASIDE (1U << 31)

static struct counter_row no_row;
const struct open_table no_counters = {.rows = (char *)&no_row};

static struct counter_row discarded;
static uint32_t current_stage;
static uint32_t current_layout;

static unsigned table_bits(const struct open_table *table)
{
	return __builtin_popcountll(table->last_offset);
}

/* Here and below, the relaxed atomics are against a signal handler that adds a table too. */
static void *take_from(struct supply *block, uint64_t bytes)
{
	uint64_t offset = __atomic_fetch_add(&block->used_bytes, bytes, __ATOMIC_RELAXED);

	return offset + bytes <= block->bytes ? block->start + offset : NULL;
}

/* Each block is as large as all before it, so that few are needed. They are touched only as used.
 */
static bool add_block(struct thread *self, uint64_t bytes)
{
	struct thread_tables *tables = &self->tables;
	uint64_t earlier_bytes = 0;
	uint32_t page;

	if (tables->block_count >= MAX_COUNTER_BLOCKS)
		return false;
	for (uint32_t i = 0; i < tables->block_count; i++)
		earlier_bytes += tables->blocks[i].bytes;
	if (earlier_bytes > bytes)
		bytes = earlier_bytes < MAX_SHARED_BLOCK_BYTES ? earlier_bytes
							       : MAX_SHARED_BLOCK_BYTES;
	bytes = (bytes + REGION_PAGE_BYTES - 1) / REGION_PAGE_BYTES * REGION_PAGE_BYTES;

	char *memory = region_allocate(bytes, &page);
	uint32_t index = memory ? __atomic_fetch_add(&tables->block_count, 1, __ATOMIC_RELAXED)
				: MAX_COUNTER_BLOCKS;

	if (index >= MAX_COUNTER_BLOCKS)
		return false;
	tables->blocks[index].start = memory;
	tables->blocks[index].used_bytes = 0;
	SIGNAL_FENCE();
	tables->blocks[index].bytes = bytes;
	self->slot->counter_blocks[index].bytes = bytes;
	/* Release: harvest_block() in the sampler reads the size once it sees the page. */
	STORE_RELEASE(self->slot->counter_blocks[index].page, page);
	return true;
}

static struct counter_table *take_table(struct thread *self, uint32_t rows)
{
	uint64_t bytes = sizeof(struct counter_table) + rows * sizeof(struct counter_row);

	do {
		uint32_t newest = self->tables.block_count - 1;
		struct counter_table *table =
			newest < MAX_COUNTER_BLOCKS ? take_from(&self->tables.blocks[newest], bytes)
						    : NULL;

		if (table)
			return table;
	} while (add_block(self, bytes));
	return NULL;
}

static struct open_table *take_open_table(struct thread_tables *tables)
{
	uint32_t index = __atomic_fetch_add(&tables->count, 1, __ATOMIC_RELAXED);

	if (index < FIRST_OPEN_TABLES)
		return &tables->first[index];

	unsigned bits = 31 - __builtin_clz(index);
	struct open_table *later = memory_map_once(&tables->later[bits], sizeof(*later) << bits);

	return later ? &later[index - (1U << bits)] : NULL;
}

static struct open_table **list_for(struct thread *self, uint32_t stage, uint32_t layout)
{
	return &self->tables.lists[hash_step(stage, layout) >> (64 - TABLE_LIST_BITS)];
}

static struct open_table *add_table(struct thread *self, uint32_t stage, uint32_t layout,
				    unsigned bits)
{
	uint32_t rows = 1U << bits;
	struct counter_table *shared = rows <= MAX_TABLE_ROWS ? take_table(self, rows) : NULL;

	if (!shared)
		return NULL;
	shared->stage = stage;
	shared->layout = layout & ~ASIDE;
	/* Release: harvest_block() in the sampler reads the rest once it sees the size. */
	STORE_RELEASE(shared->rows, rows);

	struct open_table **list = list_for(self, stage, layout);
	struct open_table *table = take_open_table(&self->tables);

	if (!table)
		return NULL;
	*table = (struct open_table){(char *)(shared + 1),
				     (rows - 1) * sizeof(struct counter_row),
				     stage,
				     layout,
				     rows / 2,
				     *list};
	/* A table that a handler lists just here is only not found again. Its counts stand. */
	SIGNAL_FENCE();
	*list = table;
	return table;
}

static struct open_table *newest_table(struct thread *self, uint32_t stage, uint32_t layout)
{
	for (struct open_table *table = *list_for(self, stage, layout); table;
	     table = table->next) {
		if (table->stage == stage && table->layout == layout)
			return table;
	}
	return add_table(self, stage, layout,
			 self->tables.block_count ? LATER_TABLE_BITS : FIRST_TABLE_BITS);
}

/* Whatever its first size, a table grows through the same ones, up to MAX_TABLE_ROWS. */
static struct open_table *grow_table(struct thread *self, const struct open_table *full)
{
	unsigned bits = table_bits(full);

	return add_table(self, full->stage, full->layout,
			 bits < FIRST_TABLE_BITS ? FIRST_TABLE_BITS : bits + GROWTH_BITS);
}

static void use_table(struct thread *self, const struct open_table *table)
{
	if (LOAD(self->counters) == table || table->layout & ASIDE)
		return;
	/* Sequential, with close_table(): either it resets this or we see what has changed. */
	__atomic_store_n(&self->counters, table, __ATOMIC_SEQ_CST);
	if (__atomic_load_n(&current_stage, __ATOMIC_SEQ_CST) != table->stage ||
	    __atomic_load_n(&current_layout, __ATOMIC_SEQ_CST) != table->layout)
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

static COLD struct counter_row *add_row(struct thread *self, struct open_table *table, uint64_t key,
					uint64_t tag)
{
	while (table) {
		struct counter_row *row = counters_probe(table, key, tag);

		use_table(self, table);
		if (row && row->key)
			return row;
		if (!row || !table->free_rows) {
			table = grow_table(self, table);
		} else if (claim(row, key, tag)) {
			table->free_rows--;
			return row;
		}
	}
	region_count_loss(LOSS_COUNTS);
	return &discarded;
}

struct counter_row *counters_insert(struct thread *self, uint64_t key, uint64_t tag)
{
	struct counter_row *row = counters_find(self, key, tag);

	if (row)
		return row;
	return add_row(self, newest_table(self, LOAD(current_stage), LOAD(current_layout)), key,
		       tag);
}

COLD void counters_spread(struct thread *self, uint64_t key, uint64_t tag)
{
	const struct open_table *table = LOAD(self->counters);

	if (table == &no_counters || table_bits(table) >= LARGEST_SPREAD_BITS ||
	    counters_peek(self, key, tag))
		return;
	table = grow_table(self, table);
	if (table)
		use_table(self, table);
}

struct counter_row *counters_aside(struct thread *self, uint64_t key, uint64_t tag, bool added)
{
	struct open_table *table =
		newest_table(self, LOAD(current_stage), LOAD(current_layout) | ASIDE);
	struct counter_row *row = table ? counters_probe(table, key, tag) : NULL;

	if (row && row->key)
		return row;
	return added ? add_row(self, table, key, tag) : NULL;
}

static void close_table(struct thread *thread)
{
	/* Sequential: see use_table(). */
	__atomic_store_n(&thread->counters, &no_counters, __ATOMIC_SEQ_CST);
}

/* Its open tables stay as they are: a fork in a signal handler returns to a hook that has one. */
void counters_forget(struct thread *thread)
{
	thread->counters = &no_counters;
	memset(thread->tables.lists, 0, sizeof(thread->tables.lists));
	memset(thread->tables.blocks, 0, sizeof(thread->tables.blocks));
	thread->tables.block_count = 0;
}

void counters_publish_stage(void)
{
	STORE(region->stage, LOAD(current_stage));
	STORE(region->stage_ns, LOAD(current_stage) || region->stage_ns ? sandbox_now_ns() : 0);
}

void counters_set_layout(uint32_t layout)
{
	/* Sequential: see use_table(). */
	if (__atomic_exchange_n(&current_layout, layout, __ATOMIC_SEQ_CST) != layout)
		threads_for_each(close_table);
}

void counters_set_stage(uint32_t stage)
{
	/* Sequential: see use_table(). */
	if (!region || __atomic_exchange_n(&current_stage, stage, __ATOMIC_SEQ_CST) == stage)
		return;
	threads_for_each(close_table);
	counters_publish_stage();
}
