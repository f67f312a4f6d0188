/* Merges classes into the profile's objects, and names them. */
#ifndef QPROF_WRITE_OBJECTS_H
#define QPROF_WRITE_OBJECTS_H

#include "dedicated/write/writer.h"

/* Sets writer->class_objects and writer->objects. */
void objects_resolve(struct writer *writer);

/* The name of one object, from a ROW_INSTANCE key. The caller frees it. */
char *instance_name(const struct writer *writer, int32_t object_class, uint64_t key);

/* Whether a function's name says no more than "makes or takes a lock", as Mutex::Mutex does. */
bool is_wrapper_name(const char *name);

#endif
