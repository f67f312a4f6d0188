/* The object table: which class each synchronization object counts towards. */
#ifndef QPROF_SYNCH_CLASSES_H
#define QPROF_SYNCH_CLASSES_H

#include "lib/runtime/thread.h"

#pragma GCC visibility push(hidden)

/* All of these return a class that can be counted under: never 0. */

/* Of a new object: by its variable if it is static, else by the stack at `caller`. */
uint32_t class_create(struct thread *self, enum object_kind kind, const volatile void *object,
		      size_t bytes, const struct caller *caller);

/* Takes back the instance that class_create() counted, when another thread has counted it too. */
void class_uncount(struct thread *self, uint32_t object_class);

/* Of a wait that has no object of its own, by up to `depth` frames of the stack at `caller`. */
uint32_t class_of_site(struct thread *self, enum object_kind kind, const struct caller *caller,
		       unsigned depth);

/* The same, of a call into a library: `function` is shown in place of the kind. */
uint32_t class_of_call(struct thread *self, enum object_kind kind, const char *function,
		       const struct caller *caller, unsigned depth);

/* Of whatever `entry` describes; unused fields are zero. Slower: the caller keeps the result. */
uint32_t class_intern(const struct class_entry *entry);

/* Of a new object that the program has named, at `site`. */
uint32_t class_create_named(struct thread *self, enum object_kind kind, const char *name,
			    uint64_t site);

/* Keeps a name for an object whose kind will show at its first use. "" drops it. */
void class_reserve_name(const volatile void *object, const char *name, uint64_t site);

/* The class for the name that was kept for the object, once; else 0. */
uint32_t class_claim_name(struct thread *self, enum object_kind kind, const volatile void *object);

/* The class that the object was last given, or 0. */
uint32_t class_recall(enum object_kind kind, const volatile void *object);

/* Gives the object a class, or with 0 forgets it. The cache is bounded, so it may forget too. */
void class_assign(enum object_kind kind, const volatile void *object, uint32_t object_class);

/* For a wrapper of an init function: the object starts a new life. */
void class_initialize(enum object_kind kind, const volatile void *object, size_t bytes,
		      const struct caller *caller);

/* For any other wrapper: the object's class, made on first use. */
uint32_t class_of(struct thread *self, enum object_kind kind, const volatile void *object,
		  size_t bytes, const struct caller *caller);

#pragma GCC visibility pop
#endif
