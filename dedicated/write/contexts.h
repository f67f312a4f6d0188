/* Joins a shadow stack, its native tail and the held objects into one context of the profile. */
#ifndef QPROF_WRITE_CONTEXTS_H
#define QPROF_WRITE_CONTEXTS_H

#include "dedicated/write/writer.h"

int32_t context_of(struct writer *writer, struct whereabouts where);

/* The group of a thread. */
int32_t group_of(struct writer *writer, const struct thread_facts *thread);

/* The outermost function of the program's own, after the last thread frame; or -1. */
int32_t outermost_function(struct writer *writer, struct whereabouts where);

void write_contexts(struct writer *writer);

#endif
