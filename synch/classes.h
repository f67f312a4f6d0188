/* The object table: which class each synchronization object counts towards. */
#ifndef QPROF_SYNCH_CLASSES_H
#define QPROF_SYNCH_CLASSES_H

#include "lib/runtime/thread.h"

#pragma GCC visibility push(hidden)

/* Unless they say so, these return a class that can be counted under: never 0. */

/* Of a wait that has no object of its own, by up to `depth` frames of the stack at `caller`. */
uint32_t class_of_site(struct thread *self, enum object_kind kind, const struct caller *caller,
		       unsigned depth);

/* The same, of a call into a library: `function` is shown in place of the kind. */
uint32_t class_of_call(struct thread *self, enum object_kind kind, const char *function,
		       const struct caller *caller, unsigned depth);

/* Of whatever `entry` describes; unused fields are zero. Slower: the caller keeps the result. */
uint32_t class_intern(const struct class_entry *entry);

/*
 * Names the object, which need not be memory, if it is in use as this kind. After "", its next use
 * finds a class as the first did.
 */
bool class_rename(struct thread *self, enum object_kind kind, const volatile void *object,
		  const char *name, uint64_t site);

/* Keeps a name for an object whose kind will show at its first use. "" drops it. */
void class_reserve_name(const volatile void *object, const char *name, uint64_t site);

/* The class for the name that was kept for the object, once; else 0. */
uint32_t class_claim_name(struct thread *self, enum object_kind kind, const volatile void *object);

/* The class that class_assign() last gave the object, or 0. */
uint32_t class_recall(enum object_kind kind, const volatile void *object);

/* Gives the object a class, or with 0 forgets it. Room for small objects is bounded. */
void class_assign(enum object_kind kind, const volatile void *object, uint32_t object_class);

/* For a wrapper of an init function: the object starts a new life. */
void class_initialize(enum object_kind kind, const volatile void *object, size_t bytes,
		      const struct caller *caller);

/* For a wrapper of a destroy function. */
void class_destroy(enum object_kind kind, const volatile void *object);

/* The object's class, or 0 before its first use. */
uint32_t class_if_known(enum object_kind kind, const volatile void *object);

/* For any other wrapper: the object's class, made on first use. */
uint32_t class_of(struct thread *self, enum object_kind kind, const volatile void *object,
		  size_t bytes, const struct caller *caller);

#pragma GCC visibility pop
#endif
