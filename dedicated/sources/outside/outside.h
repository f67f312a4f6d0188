/* What the outside source keeps of one program. */
#ifndef QPROF_SOURCES_OUTSIDE_OUTSIDE_H
#define QPROF_SOURCES_OUTSIDE_OUTSIDE_H

#include "dedicated/sample/source.h"
#include "dedicated/sources/outside/probes.h"

struct outside {
	struct source source;
	struct address_space space;
	struct probes probes;
	struct intern objects; /* an address -> struct known_object */
	uint64_t start_stack;
	enum sampler_warning memory_access; /* WARN_COUNT if it has that */
};

static inline struct outside *outside_of(struct source *source)
{
	return (struct outside *)source;
}

#endif
