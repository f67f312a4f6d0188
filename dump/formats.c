#include "dump/formats.h"

#include "dump/export/export.h"
#include "dump/html/html.h"
#include "dump/summary/summary.h"
#include "dump/text/text.h"

#include <string.h>

const struct format formats[] = {
	{"text", "the report, for a terminal", text_write, false, true},
	{"json", "the conclusions, for scripts", summary_write, false, true},
	{"html", "one page to explore and share; it needs no network", html_write, true, false},
	{"folded", "stacks for flamegraph.pl and speedscope", folded_write, false, true},
	{"trace", "a timeline for Perfetto", trace_write, false, false},
	{"pprof", "for go tool pprof", pprof_write, true, true},
	{"gmon", "gmon.out, for gprof", gmon_write, true, false},
	{"dot", "the call graph, for Graphviz", dot_write, false, false},
	{0},
};

const struct format *format_find(const char *name)
{
	for (const struct format *format = formats; format->name; format++)
		if (strcmp(format->name, name) == 0)
			return format;
	return NULL;
}
