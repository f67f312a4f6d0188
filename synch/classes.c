#include "synch/classes.h"

#include "lib/runtime/backtrace.h"
#include "lib/runtime/catalog.h"
#include "lib/runtime/counters.h"
#include "lib/runtime/modules.h"
#include "lib/runtime/region.h"
#include "synch/class_map.h"
#include "synch/held.h"
#include "synch/stamp.h"
#include "synch/wait.h"

#include <semaphore.h>
#include <string.h>

/*
 * For small objects, and those that the map has no room for. 4 MB when full. A set is one cache
 * line of words: address check, kind and class.
 */
#define CACHE_WAYS 8
#define CACHE_SET_BITS 16
#define CLASS_BITS 17
#define CLASS_MASK ((1ULL << CLASS_BITS) - 1)
#define CACHE_LINE_BITS 5
/* Above the class: the next bits of the address after those that choose the set. */
#define AREA_MASK (0xffffULL << CLASS_BITS)

/* Static objects first used from one stack get a class each up to here, then one per span. */
#define STATICS_PER_STACK 32
#define STATIC_SPAN_BITS 16
#define STATIC_COUNTERS 1024

_Static_assert(OVERFLOW_CLASS(KIND_COUNT) <= CLASS_MASK, "a class fits in a cache word");

/* In the cache, in place of a kind. */
#define RESERVED_NAME KIND_COUNT

static void *cache;
static bool has_reserved_names;
static uint32_t statics_seen[STATIC_COUNTERS];
static uint64_t span_members[STATIC_COUNTERS];

uint32_t class_intern(const struct class_entry *entry)
{
	uint32_t id = catalog_intern(ENTRY_CLASS, entry, sizeof(*entry));

	return id ? id : OVERFLOW_CLASS(entry->kind);
}

uint32_t class_of_call(struct thread *self, enum object_kind kind, const char *function,
		       const struct caller *caller, unsigned depth)
{
	if (unlikely(self->in_library))
		return OVERFLOW_CLASS(kind);
	self->in_library = true;
	SIGNAL_FENCE();

	struct cached_stack *stack = backtrace_cached(self, caller, kind + 1, depth, UINT64_MAX);

	if (unlikely(!stack->id)) {
		struct class_entry entry = {.kind = kind};

		text_copy(entry.name, sizeof(entry.name), function);
		memcpy(entry.stack, stack->returns, sizeof(entry.stack));
		stack->id = class_intern(&entry);
	}

	uint32_t id = stack->id;

	SIGNAL_FENCE();
	self->in_library = false;
	return id;
}

uint32_t class_of_site(struct thread *self, enum object_kind kind, const struct caller *caller,
		       unsigned depth)
{
	return class_of_call(self, kind, "", caller, depth);
}

/*
 * Only the sampler knows which addresses make up one variable, and it merges their classes. So
 * that a large array does not fill the catalog first, its later elements borrow a neighbour's.
 */
static uint64_t representative(uint32_t stack_class, uint64_t address)
{
	uint32_t *seen = &statics_seen[stack_class % STATIC_COUNTERS];

	/* Relaxed, here and below: a race costs only one more class. */
	if (LOAD(*seen) < STATICS_PER_STACK) {
		__atomic_fetch_add(seen, 1, __ATOMIC_RELAXED);
		return address;
	}

	uint64_t span = address >> STATIC_SPAN_BITS;
	uint64_t *member = &span_members[(hash_step(stack_class, span) >> 32) % STATIC_COUNTERS];
	uint64_t known = LOAD(*member);

	if (known >> STATIC_SPAN_BITS == span)
		return known;
	STORE(*member, address);
	return address;
}

static uint32_t intern_named(enum object_kind kind, const char *name, uint64_t site)
{
	struct class_entry entry = {.kind = kind, .stack = {site}};

	text_copy(entry.name, sizeof(entry.name), name);
	return class_intern(&entry);
}

static uint32_t class_create_named(struct thread *self, enum object_kind kind, const char *name,
				   uint64_t site)
{
	uint32_t id = intern_named(kind, name, site);

	counters_add(self, 1, ROW_TAG(ROW_CREATED, id), 1, 0);
	return id;
}

void class_reserve_name(const volatile void *object, const char *name, uint64_t site)
{
	/* The name waits in a class of any kind, which nothing is counted under. */
	uint32_t id = *name ? intern_named(KIND_USER_LOCK, name, site) : 0;

	if (id && !LOAD(has_reserved_names))
		STORE(has_reserved_names, true);
	class_assign(RESERVED_NAME, object, id < CATALOG_ENTRIES ? id : 0);
}

uint32_t class_claim_name(struct thread *self, enum object_kind kind, const volatile void *object)
{
	uint32_t id = LOAD(has_reserved_names) ? class_recall(RESERVED_NAME, object) : 0;

	if (!id)
		return 0;

	const struct class_entry *reserved = &catalog_entry(id)->object_class;
	uint32_t named = class_create_named(self, kind, reserved->name, reserved->stack[0]);

	/* As late as can be, for another thread that makes its first use at the same time. */
	class_assign(RESERVED_NAME, object, 0);
	return named;
}

/* Of a new object: by its variable if it is static, else by the stack at `caller`. */
static uint32_t class_create(struct thread *self, enum object_kind kind,
			     const volatile void *object, size_t bytes, const struct caller *caller)
{
	uint32_t id = class_claim_name(self, kind, object);

	if (id)
		return id;
	id = class_of_site(self, kind, caller, CLASS_STACK_DEPTH);
	if (modules_contain((uint64_t)object))
		id = class_intern(&(struct class_entry){
			.kind = kind,
			.object_bytes = bytes,
			.variable = representative(id, (uint64_t)object),
			.stack = {caller->pc},
		});
	counters_add(self, 1, ROW_TAG(ROW_CREATED, id), 1, 0);
	return id;
}

/* Takes back the instance that class_create() counted, when another thread has counted it too. */
static void uncount(struct thread *self, uint32_t object_class)
{
	struct counter_row *row = counters_find(self, 1, ROW_TAG(ROW_CREATED, object_class));

	if (row && row->count)
		STORE(row->count, row->count - 1);
}

/* The object's set. `check` tells it from the others there, and is never 0. */
static uint64_t *cache_set(uint64_t *sets, enum object_kind kind, const volatile void *object,
			   uint64_t *check)
{
	/* Neighbours get neighbouring sets, so that a few objects touch few pages. */
	uint64_t line = (uint64_t)object >> CACHE_LINE_BITS;
	uint64_t index =
		(line + (hash_step(0, line >> CACHE_SET_BITS) >> 40)) % (1 << CACHE_SET_BITS);

	*check = (hash_step(kind + 1, (uint64_t)object) & ~(AREA_MASK | CLASS_MASK)) | 1ULL << 63 |
		 (line >> CACHE_SET_BITS << CLASS_BITS & AREA_MASK);
	return &sets[index * CACHE_WAYS];
}

static uint32_t cache_recall(enum object_kind kind, const volatile void *object)
{
	uint64_t *sets = LOAD(cache);
	uint64_t check;

	if (!sets)
		return 0;

	const uint64_t *set = cache_set(sets, kind, object, &check);

	for (unsigned way = 0; way < CACHE_WAYS; way++) {
		/* Relaxed: an id is only a number to this process. */
		uint64_t word = LOAD(set[way]);

		if ((word & ~CLASS_MASK) == check)
			return word & CLASS_MASK;
	}
	return 0;
}

static void cache_assign(enum object_kind kind, const volatile void *object, uint32_t object_class)
{
	size_t bytes = sizeof(uint64_t) * CACHE_WAYS << CACHE_SET_BITS;
	uint64_t *sets = object_class ? memory_map_once(&cache, bytes) : LOAD(cache);
	uint64_t check;

	if (!sets)
		return;

	uint64_t *set = cache_set(sets, kind, object, &check);
	uint64_t word = object_class ? check | object_class : 0;

	for (unsigned way = 0; way < CACHE_WAYS; way++) {
		if ((LOAD(set[way]) & ~CLASS_MASK) == check) {
			STORE(set[way], word);
			return;
		}
	}
	for (unsigned way = 0; word && way < CACHE_WAYS; way++) {
		uint64_t free_word = 0;

		/* Relaxed: see cache_recall(). */
		if (__atomic_compare_exchange_n(&set[way], &free_word, word, false,
						__ATOMIC_RELAXED, __ATOMIC_RELAXED))
			return;
	}
	if (word) {
		STORE(set[(check >> 40) % CACHE_WAYS], word);
		region_count_loss(LOSS_ADDRESSES);
	}
}

/* The objects of a library must not get the names of those of the one that was there before. */
static void forget_predecessor(uint64_t start, uint64_t end)
{
	uint64_t *sets = LOAD(cache);

	class_map_forget(start & -(uint64_t)REGION_PAGE_BYTES, whole_pages(end));
	for (uint64_t address = start; sets && address < end; address += 1 << CACHE_LINE_BITS) {
		uint64_t check;
		uint64_t *set = cache_set(sets, 0, (void *)address, &check);

		for (unsigned way = 0; way < CACHE_WAYS; way++) {
			if (LOAD(set[way]) && !((LOAD(set[way]) ^ check) & AREA_MASK))
				STORE(set[way], 0);
		}
	}
}

static __attribute__((constructor)) void follow_modules(void)
{
	modules_on_successor = forget_predecessor;
}

static bool fills_a_cell(enum object_kind kind)
{
	_Static_assert(sizeof(sem_t) >> MAP_CELL_BITS && sizeof(pthread_barrier_t) >> MAP_CELL_BITS,
		       "the smallest of these do");

	return kind == KIND_MUTEX || kind == KIND_RWLOCK || kind == KIND_CONDITION ||
	       kind == KIND_BARRIER || kind == KIND_SEMAPHORE;
}

uint32_t class_recall(enum object_kind kind, const volatile void *object)
{
	const uint32_t *entry = fills_a_cell(kind) ? class_map_entry(object, false) : NULL;

	if (!entry)
		return cache_recall(kind, object);

	/* Relaxed: an id is only a number to this process. */
	uint32_t id = LOAD(*entry) ^ class_map_check(kind, object);

	return id < OVERFLOW_CLASS(KIND_COUNT) ? id : 0;
}

void class_assign(enum object_kind kind, const volatile void *object, uint32_t object_class)
{
	uint32_t *entry = fills_a_cell(kind) ? class_map_entry(object, object_class) : NULL;

	if (!entry)
		cache_assign(kind, object, object_class);
	else if (object_class || LOAD(*entry))
		STORE(*entry, object_class ? object_class ^ class_map_check(kind, object) : 0);
}

void class_initialize(enum object_kind kind, const volatile void *object, size_t bytes,
		      const struct caller *caller)
{
	struct thread *self = thread_self();

	held_forget(object);
	if (self && !wait_is_internal(caller))
		class_assign(kind, object, class_create(self, kind, object, bytes, caller));
}

static bool can_have_stamp(enum object_kind kind)
{
	return kind == KIND_MUTEX || kind == KIND_RWLOCK;
}

uint32_t class_if_known(enum object_kind kind, const volatile void *object)
{
	uint32_t id = can_have_stamp(kind) ? stamp_read(kind, object) : 0;

	return id ? id : class_recall(kind, object);
}

void class_destroy(enum object_kind kind, const volatile void *object)
{
	if (can_have_stamp(kind) && stamp_read(kind, object))
		stamp_change(kind, object, 0);
	class_assign(kind, object, 0);
}

bool class_rename(struct thread *self, enum object_kind kind, const volatile void *object,
		  const char *name, uint64_t site)
{
	bool is_stamped = can_have_stamp(kind) && stamp_is_at(kind, object);

	if (!is_stamped && !class_recall(kind, object))
		return false;

	uint32_t id = *name ? class_create_named(self, kind, name, site) : 0;

	if (is_stamped)
		stamp_change(kind, object, id);
	else
		class_assign(kind, object, id);
	return true;
}

static NOINLINE uint32_t first_use(struct thread *self, enum object_kind kind,
				   const volatile void *object, size_t bytes,
				   const struct caller *caller)
{
	uint32_t id = class_create(self, kind, object, bytes, caller);
	uint32_t rival = class_if_known(kind, object);

	if (rival) {
		uncount(self, id);
		return rival;
	}

	uint32_t stamped = can_have_stamp(kind) ? stamp_apply(kind, object, id) : 0;

	if (!stamped)
		class_assign(kind, object, id);
	else if (stamped != id)
		uncount(self, id);
	return stamped ? stamped : id;
}

uint32_t class_of(struct thread *self, enum object_kind kind, const volatile void *object,
		  size_t bytes, const struct caller *caller)
{
	uint32_t id = class_if_known(kind, object);

	return likely(id) ? id : first_use(self, kind, object, bytes, caller);
}
