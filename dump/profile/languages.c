#include "dump/profile/languages.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

static bool is_in_module(const struct profile *profile, const struct function *function,
			 const char *pattern)
{
	return function->module >= 0 &&
	       fnmatch(pattern, basename(profile->modules.items[function->module].path), 0) == 0;
}

enum language language_run_by(const struct profile *profile, const struct function *function)
{
	if (function->module < 0)
		return LANGUAGE_NONE;
	if (is_in_module(profile, function, "libjvm.so"))
		return LANGUAGE_JAVA;
	if (fnmatch("v8::internal::*", function->name, 0) == 0)
		return LANGUAGE_JAVASCRIPT;
	return strcmp(function->name, "_PyEval_EvalFrameDefault") == 0 ? LANGUAGE_PYTHON
								       : LANGUAGE_NONE;
}

bool function_is_generated(const struct profile *profile, const struct function *function)
{
	return is_in_module(profile, function, "perf-*.map");
}

static bool names_generated_code(const struct profile *profile)
{
	FOR_EACH (function, &profile->functions)
		if (function_is_generated(profile, function) &&
		    strcmp(function->name, UNNAMED_CODE) != 0)
			return true;
	return false;
}

void profile_demote_runtimes(struct profile *profile)
{
	if (!names_generated_code(profile))
		return;
	bool *is_runtime = xcalloc(profile->modules.count, sizeof(*is_runtime));

	FOR_EACH (function, &profile->functions)
		if (language_run_by(profile, function) != LANGUAGE_NONE)
			is_runtime[function->module] = true;
	FOR_EACH (function, &profile->functions)
		if (function->role == ROLE_PROGRAM && function->module >= 0 &&
		    is_runtime[function->module])
			function->role = ROLE_SYSTEM;
	free(is_runtime);
}
