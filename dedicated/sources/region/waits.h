/* What the slots say of their threads' waits. See struct source_methods. */
#ifndef QPROF_SOURCES_REGION_WAITS_H
#define QPROF_SOURCES_REGION_WAITS_H

#include "dedicated/sources/region/reader.h"

void waits_expect(struct source *source, uint64_t moment_ns);
void waits_observe(struct source *source, struct source_thread thread, uint64_t moment_ns,
		   struct observation *seen, address_list *held_addresses);
void waits_read_progress(struct source *source, struct source_thread thread, struct progress *now);
bool waits_name_sleep(struct source *source, struct source_thread thread,
		      const struct observation *seen, const struct task_syscall *call,
		      struct awaited_object *awaited);
bool waits_find_end(struct source *source, struct source_thread thread, uint64_t serial,
		    int32_t object_class, struct wait_end *end);
bool waits_takes_part(struct source *source, struct source_thread thread, enum object_kind kind,
		      uint64_t address);

/* Names what a thread has been doing since a transition. */
static inline uint64_t phase_of(const struct reader *reader, const struct transition *transition)
{
	return hash_step(transition->path, space_data(&reader->space, transition->site));
}

#endif
