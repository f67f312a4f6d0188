/* Turns shadow stacks, origins and held objects into the sampler's ids. */
#ifndef QPROF_SOURCES_REGION_PATHS_H
#define QPROF_SOURCES_REGION_PATHS_H

#include "dedicated/sources/region/reader.h"

/*
 * The node for the shadow stack with this hash, or -1 for an empty one. If the thread has moved on
 * and the hash is new, it gives a stack that the thread has had since: never a torn one.
 */
int32_t path_node(struct reader *reader, const struct slot *slot, uint64_t hash);

/* Whether path_node() has found the very stack with this hash. */
bool path_is_known(const struct reader *reader, uint64_t hash);

/* The shadow frame with this hash, if it is still there. */
bool path_find_frame(const struct reader *reader, const struct slot *slot, uint64_t hash,
		     struct shadow_frame *frame);

int32_t origin_node(struct reader *reader, uint32_t id);

/* The function's code, for a shadow frame's `function`; 0 for a frame that is no function. */
code_t function_code(struct reader *reader, uint64_t function);

/* Copies a thread's list of held objects, which it may be changing. Returns their number. */
uint32_t read_held(const struct held_object *shown, struct held_object *held);

/* The id of a list of held objects, or -1 for none. `held` is a private copy. */
int32_t held_list(struct reader *reader, const struct held_object *held, uint32_t count);

struct holdings holdings_of(struct reader *reader, const struct held_object *held, uint32_t count);

#endif
