/* What exports need to know of the profiled program. */
#include "dump/export/export.h"

#include <stdlib.h>
#include <string.h>

static bool is_library(const struct module *module)
{
	const char *name = basename(module->path);
	const char *suffix = strrchr(name, '.');

	return name[0] == '[' || strstr(name, ".so.") || (suffix && strcmp(suffix, ".so") == 0);
}

/* For each context, the innermost module on it that is no library, or none. */
static int32_t *executables_of_contexts(const struct profile *profile)
{
	int32_t *modules = xcalloc(profile->contexts.count, sizeof(*modules));

	for (size_t i = 0; i < profile->contexts.count; i++) {
		const struct context *context = &profile->contexts.items[i];

		modules[i] = context->parent < 0 ? PROFILE_NONE : modules[context->parent];
		if (context->kind != FRAME_CODE)
			continue;
		int32_t function = location_function(profile, context->index);
		int32_t module = profile->functions.items[function].module;

		if (module >= 0 && !is_library(&profile->modules.items[module]))
			modules[i] = module;
	}
	return modules;
}

int32_t executable_module(const struct analysis *analysis)
{
	const struct profile *profile = analysis->profile;
	int32_t *modules = executables_of_contexts(profile);
	double *cpu_ns = xcalloc(profile->modules.count, sizeof(*cpu_ns));
	int32_t best = PROFILE_NONE;

	for (int32_t i = 0; i < (int32_t)profile->activities.count; i++) {
		int32_t context = profile->activities.items[i].context;

		if (context >= 0 && modules[context] >= 0)
			cpu_ns[modules[context]] +=
				activity_metric(&analysis->weights, i, METRIC_CPU);
	}
	for (int32_t i = 0; i < (int32_t)profile->modules.count; i++)
		if (!is_library(&profile->modules.items[i]) &&
		    (best < 0 || cpu_ns[i] > cpu_ns[best]))
			best = i;
	free(modules);
	free(cpu_ns);
	return best;
}

char *command_line(const struct profile *profile)
{
	size_t bytes = 1;

	FOR_EACH (word, &profile->run.command)
		bytes += strlen(*word) + 1;
	char *line = xcalloc(bytes, 1);
	char *end = line;

	FOR_EACH (word, &profile->run.command)
		end = stpcpy(stpcpy(end, end == line ? "" : " "), *word);
	return line;
}
