/* Native stacks that timers have copied, and those of waiting threads. See struct source_methods.
 */
#ifndef QPROF_SOURCES_REGION_STACKS_H
#define QPROF_SOURCES_REGION_STACKS_H

#include "dedicated/sample/source.h"

bool stacks_open_capture(struct source *source, struct source_thread thread,
			 struct stack_capture *opened);
void stacks_close_capture(struct source *source, struct source_thread thread);
bool stacks_read_wait(struct source *source, struct source_thread thread,
		      const struct observation *seen, int32_t *tail);
void stacks_describe(struct source *source, struct source_thread thread,
		     const struct observation *seen, struct known_stack *known);

#endif
