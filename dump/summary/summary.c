#include "dump/summary/summary.h"

#include <math.h>

json_t *summary_number(double number)
{
	return isfinite(number) ? json_real(number) : json_null();
}

json_t *summary_count(double count)
{
	return fabs(count) < 0x1p63 ? json_integer((json_int_t)count) : summary_number(count);
}

json_t *summary_seconds(double ns)
{
	return summary_number(round(ns) / NS_PER_S);
}

json_t *summary_build(const struct analysis *analysis, const struct options *options,
		      struct problem *problem)
{
	(void)options;
	(void)problem;
	return json_pack("{so}", "wall_s", summary_seconds(analysis->weights.wall_ns));
}

bool summary_write(FILE *out, const struct analysis *analysis, const struct options *options,
		   struct problem *problem)
{
	json_t *summary = summary_build(analysis, options, problem);

	if (!summary)
		return false;
	json_dumpf(summary, out, JSON_INDENT(1) | JSON_REAL_PRECISION(15));
	fputc('\n', out);
	json_decref(summary);
	return true;
}
