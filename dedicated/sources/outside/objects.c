#include "dedicated/sources/outside/objects.h"

#include "lib/contract/glibc_locks.h"

#include <string.h>

#define MAX_OBJECTS (1U << 16)
#define MAX_CLASSES (1U << 16)
#define LARGEST_TID (1 << 22)

/* These wait on either half of a word, by turns or by the kind of waiter. */
static bool has_two_futexes(enum object_kind kind)
{
	return kind == KIND_CONDITION || kind == KIND_RWLOCK;
}

static const struct known_object *find(const struct outside *outside, uint64_t address)
{
	int32_t id = intern_find(&outside->objects, &address, sizeof(address));

	return id < 0 ? NULL : intern_value(&outside->objects, id);
}

const struct known_object *objects_recall(const struct outside *outside, uint64_t *address)
{
	const struct known_object *known = find(outside, *address);

	if (known)
		return known;
	known = find(outside, *address & ~7ULL);
	if (!known || !has_two_futexes(known->kind))
		return NULL;
	*address &= ~7ULL;
	return known;
}

static int32_t add_class(struct outside *outside, enum object_kind kind, uint64_t address,
			 int32_t tail)
{
	struct facts *facts = outside->space.facts;
	struct object_class found = {kind, sizeof(uint32_t), .is_sampled = true};
	bool is_openmp = kind >= KIND_OMP_BARRIER;
	code_t variable = address ? space_data(&outside->space, address) : 0;

	if (variable && (!is_openmp || kind == KIND_OMP_LOCK || kind == KIND_OMP_CRITICAL))
		found.variable = variable;
	else if (kind == KIND_OMP_CRITICAL || kind == KIND_OMP_ATOMIC)
		strcpy(found.name, kind == KIND_OMP_ATOMIC ? "omp atomic" : "omp critical");
	for (size_t i = 0; tail >= 0 && i < CLASS_STACK_DEPTH; tail = node_at(facts, tail)->parent)
		found.stack[i++] = node_at(facts, tail)->code;
	if (found.variable || *found.name || is_openmp)
		memset(found.stack + 1, 0, sizeof(found.stack) - sizeof(found.stack[0]));
	if (facts->classes.count >= MAX_CLASSES &&
	    intern_find(&facts->classes, &found, sizeof(found)) < 0) {
		facts->runtime_losses[LOSS_CATALOG]++;
		found = (struct object_class){.kind = kind, .is_sampled = true};
	}
	return intern_add(&facts->classes, &found, sizeof(found), NULL);
}

struct awaited_object objects_identify(struct outside *outside, enum object_kind kind,
				       uint64_t address, int32_t tail)
{
	struct facts *facts = outside->space.facts;

	if (has_two_futexes(kind))
		address &= ~7ULL;
	/* Without a stack, it is too early to say what the object is. */
	if (!address || tail < 0 || kind == KIND_JOIN)
		return (struct awaited_object){add_class(outside, kind, address, tail), address};

	const struct known_object *known = find(outside, address);

	if (known && known->kind == kind)
		return (struct awaited_object){known->object_class, address};
	if (outside->objects.count >= MAX_OBJECTS)
		intern_clear(&outside->objects);

	int32_t object_class = add_class(outside, kind, address, tail);

	*(struct known_object *)intern_entry(&outside->objects, &address, sizeof(address)) =
		(struct known_object){object_class, kind, node_at(facts, tail)->code};
	facts_count(facts, &facts->counters,
		    &(struct counter_key){.key = 1, .type = ROW_CREATED, .id = object_class},
		    (struct counter_value){.count = 1});
	return (struct awaited_object){object_class, address};
}

struct awaited_object objects_parking(struct outside *outside)
{
	static const struct object_class parking = {KIND_FUTEX, .is_sampled = true,
						    .name = "idle Go threads"};

	return (struct awaited_object){
		intern_add(&outside->space.facts->classes, &parking, sizeof(parking), NULL), 0};
}

static bool read_mutex(pid_t memory_id, uint64_t address, pthread_mutex_t *mutex)
{
	return address % sizeof(long) == 0 &&
	       procfs_read_memory(memory_id, address, mutex, sizeof(*mutex)) == sizeof(*mutex) &&
	       mutex_owner(mutex) >= 0 && mutex_owner(mutex) <= LARGEST_TID;
}

bool objects_is_mutex(pid_t memory_id, uint64_t address)
{
	pthread_mutex_t mutex;

	return read_mutex(memory_id, address, &mutex) && mutex_owner(&mutex) &&
	       mutex_is_taken(&mutex) && mutex_has_users(&mutex);
}

static pid_t find_writer(pid_t memory_id, uint64_t address)
{
	pthread_rwlock_t lock;

	return procfs_read_memory(memory_id, address - RWLOCK_FUTEXES_OFFSET, &lock,
				  sizeof(lock)) == sizeof(lock) &&
			       rwlock_has_writer(&lock)
		       ? rwlock_writer(&lock)
		       : 0;
}

pid_t objects_find_holder(struct source *source, struct source_thread thread,
			  struct awaited_object object)
{
	enum object_kind kind = class_at(source->space->facts, object.object_class)->kind;
	pthread_mutex_t mutex;

	if (kind == KIND_RWLOCK)
		return find_writer(thread.memory_id, object.address);
	if (kind != KIND_MUTEX || !read_mutex(thread.memory_id, object.address, &mutex))
		return 0;
	return mutex_is_taken(&mutex) ? mutex_owner(&mutex) : NO_HOLDER;
}
