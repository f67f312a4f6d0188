#include "dump/analysis/runtimes.h"

#include "dump/profile/languages.h"

#include <fnmatch.h>
#include <string.h>

/* Of the busy time. */
#define NOTABLE_SHARE 0.05

/* The busy time under the function that has most, of those whose names match; -1 if none does. */
static double busy_under_ns(const struct analysis *analysis, const char *pattern)
{
	double most_ns = -1;

	FOR_EACH (row, &analysis->functions) {
		if (row->total.state_ns[STATE_BUSY] > most_ns &&
		    fnmatch(pattern, function_name(analysis->profile, row->function), 0) == 0)
			most_ns = row->total.state_ns[STATE_BUSY];
	}
	return most_ns;
}

static bool has_function(const struct profile *profile, const char *pattern)
{
	FOR_EACH (function, &profile->functions)
		if (fnmatch(pattern, function->name, 0) == 0)
			return true;
	return false;
}

static bool has_runtime(const struct profile *profile, enum language language)
{
	FOR_EACH (function, &profile->functions)
		if (language_run_by(profile, function) == language)
			return true;
	return false;
}

/* Of generated code whose callers could not be found. */
static double cut_off_ns(const struct analysis *analysis)
{
	const struct profile *profile = analysis->profile;
	double sum_ns = 0;

	FOR_EACH (activity, &profile->activities) {
		if (activity->context < 0)
			continue;
		const struct context *context = &profile->contexts.items[activity->context];
		int32_t leaf = location_function(profile, context->leaf);

		if (leaf < 0 || context->parent < 0 ||
		    !function_is_generated(profile, &profile->functions.items[leaf]))
			continue;
		int32_t caller =
			location_function(profile, profile->contexts.items[context->parent].leaf);

		if (strcmp(function_name(profile, caller), "[unknown]") == 0)
			sum_ns += times_of_activity(&analysis->weights,
						    (int32_t)(activity - profile->activities.items))
					  .state_ns[STATE_BUSY];
	}
	return sum_ns;
}

static void warn(struct analysis *analysis, const char *message)
{
	VECTOR_PUSH(&analysis->warnings, {"runtime_flags", xstrdup(message), 1});
}

void warn_of_runtimes(struct analysis *analysis)
{
	const struct profile *profile = analysis->profile;
	double notable_ns = 0;

	FOR_EACH (row, &analysis->functions)
		notable_ns += NOTABLE_SHARE * row->self.state_ns[STATE_BUSY];
	bool has_unnamed = busy_under_ns(analysis, "\\" UNNAMED_CODE) > notable_ns;

	if (has_runtime(profile, LANGUAGE_JAVA) &&
	    (has_unnamed || cut_off_ns(analysis) > notable_ns))
		warn(analysis,
		     "Java's methods lack their names or callers. Start java with "
		     "-XX:+PreserveFramePointer -XX:+UnlockDiagnosticVMOptions "
		     "-XX:+DumpPerfMapAtExit; while it runs, jcmd PID Compiler.perfmap writes the "
		     "names.");
	if (has_runtime(profile, LANGUAGE_JAVASCRIPT) && !has_function(profile, "JS::*") &&
	    (has_unnamed || busy_under_ns(analysis, "Builtins_*") > notable_ns))
		warn(analysis, "JavaScript's functions have no names. Start node with "
			       "--perf-basic-prof --interpreted-frames-native-stack.");
	if (!has_function(profile, "py::*") &&
	    busy_under_ns(analysis, "_PyEval_EvalFrameDefault") > notable_ns)
		warn(analysis,
		     "Python's functions are not seen. Start Python 3.12 or later with -X "
		     "perf, or with PYTHONPERFSUPPORT=1.");
}
