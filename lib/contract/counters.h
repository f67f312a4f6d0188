/* A thread's exact counters, as they lie in the region. */
#ifndef QPROF_CONTRACT_COUNTERS_H
#define QPROF_CONTRACT_COUNTERS_H

#include "lib/contract/profile.h"

#include <stdint.h>

#define MAX_COUNTER_BLOCKS 32
#define MAX_TABLE_ROWS (1U << 20)

enum row_type {
	/*                 key              tag's id         total */
	ROW_ARC,      /* callee           the caller       the library's own: see hooks.c */
	ROW_ACQUIRE,  /* call site        class            the library's own: see holds.h */
	ROW_WAIT,     /* call site        class, bucket    ns waited */
	ROW_LONGEST,  /* 1                class            ns of the longest wait */
	ROW_UNLOCK,   /* 1                class            ns in unlocks that woke a waiter */
	ROW_INSTANCE, /* object           class            ns waited */
	ROW_CREATED,  /* 1                class            - */
	ROW_REGION,   /* body             enum region_part ns */
	ROW_EVENT,    /* origin + 1       event            amount */
	/* Estimates, which count the holds that were timed. */
	ROW_HELD,          /* 1           class, by readers         ns held */
	ROW_HELD_INSTANCE, /* object      class, in shared memory   ns held exclusively */
	/* Of -pg. Both are return addresses. */
	ROW_ENTRY, /*        callee      the caller                - */
	/* Exact again. */
	ROW_PIECES, /* body        enum piece_kind           iterations */
	ROW_FUTILE, /* a broadcast's call site  class        - */
	ROW_TYPE_COUNT,
};

/* Of a team's time in a region. What these leave of REGION_TEAM was spent at barriers. */
enum region_part {
	REGION_WALL, /* counts executions */
	REGION_TEAM, /* wall time × team size; counts members */
	REGION_WORK,
	REGION_LOCK_WAIT,
	REGION_TASK_WAIT,
	REGION_PART_COUNT,
};

/*
 * An arc's tag is its caller's `function` as it is; those never have bits 56 to 59 set. Other tags
 * repeat their type further down, where the tables' hash sees it.
 */
#define ROW_TAG(type, id) ((uint64_t)(type) << 56 | (uint64_t)(type) << 32 | (uint64_t)(id))
#define ROW_PART_TAG(type, object_class, part)                                                     \
	ROW_TAG(type, (uint64_t)(part) << ROW_CLASS_BITS | (object_class))
#define ROW_WAIT_TAG(object_class, bucket) ROW_PART_TAG(ROW_WAIT, object_class, bucket)
#define ROW_ENTRY_TAG(return_address) ((uint64_t)ROW_ENTRY << 56 | (return_address))
#define ROW_CLASS_BITS 17
#define ROW_TAG_TYPE(tag) ((tag) >> 56 & 15)

static inline unsigned wait_bucket(uint64_t wait_ns)
{
	uint64_t steps = wait_ns >> WAIT_FIRST_BUCKET_BITS;
	unsigned bucket = steps ? 64 - __builtin_clzll(steps) : 0;

	return bucket < WAIT_BUCKETS ? bucket : WAIT_BUCKETS - 1;
}

/* Only the slot's thread writes. A row is free while `key` is 0. */
struct counter_row {
	uint64_t key;
	uint64_t tag;
	uint64_t count;
	uint64_t total;
};

/*
 * Stands before the rows of one stage and layout. Rows never move: a full table stays as it is
 * beside a larger one, and the sampler adds them.
 */
struct counter_table {
	_Alignas(sizeof(struct counter_row)) uint32_t rows; /* set last */
	uint32_t stage;
	uint32_t layout;
};

/* Holds tables end to end, up to one with no rows. */
struct counter_block {
	uint32_t page; /* set last */
	uint32_t bytes;
};

#endif
