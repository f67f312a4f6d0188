/* It adds nothing to what the sampler learns from the kernel, and says so. */
#include "dedicated/sources/outside.h"

#include <stdlib.h>

struct outside {
	struct source source;
	struct address_space space;
};

static void close_source(struct source *source)
{
	space_free(source->space);
	free(source);
}

static void add_troubles(struct source *source, struct facts *facts)
{
	(void)source;
	facts->warnings[WARN_NOT_LOADED] = true;
}

struct source *outside_source_open(struct facts *facts, pid_t pid)
{
	static const struct source_methods methods = {.close = close_source,
						      .add_troubles = add_troubles};
	struct outside *outside = xcalloc(1, sizeof(*outside));

	space_init(&outside->space, facts, pid);
	/* Nothing has asked the kernel to let the sampler in, so it expects no access. */
	outside->source = (struct source){.methods = &methods, .space = &outside->space};
	return &outside->source;
}
