#include "dump/html/html.h"

#include "dump/export/export.h"
#include "dump/html/catalog.h"
#include "dump/html/series.h"
#include "dump/summary/summary.h"

#include <math.h>
#include <stdlib.h>

/* Without --cores, the curve doubles the run's CPUs this many times. */
#define DOUBLINGS 5

#define TEXT(text) ".ascii \"" text "\"\n"
#define PAGE_FILE(name) ".incbin \"dump/html/page/" name "\"\n"

/* The page, before and after its data. */
/* clang-format off */
__asm__(".pushsection .rodata\n"
	".globl html_page_start, html_page_end\n"
	"html_page_start:\n"
	PAGE_FILE("head.html")
	TEXT("<style>\\n")
	PAGE_FILE("style.css")
	TEXT("</style>\\n")
	PAGE_FILE("body.html")
	TEXT("<script id='data' type='application/json'>\\0")
	"html_page_end:\n"
	TEXT("</script>\\n<script>\\n")
	PAGE_FILE("model.js")
	PAGE_FILE("measure.js")
	PAGE_FILE("widgets.js")
	PAGE_FILE("selection.js")
	PAGE_FILE("overview.js")
	PAGE_FILE("forecast.js")
	PAGE_FILE("chart.js")
	PAGE_FILE("hover.js")
	PAGE_FILE("lanes.js")
	PAGE_FILE("flame.js")
	PAGE_FILE("figures.js")
	PAGE_FILE("leads.js")
	PAGE_FILE("cells.js")
	PAGE_FILE("table.js")
	PAGE_FILE("tables.js")
	PAGE_FILE("main.js")
	TEXT("</script>\\n\\0")
	".popsection");
/* clang-format on */

extern const char html_page_start[], html_page_end[];

/* With no '<' in the data, nothing in it can end the element that holds it. */
static int write_escaped(const char *text, size_t length, void *out)
{
	for (size_t i = 0; i < length; i++) {
		if (text[i] == '<')
			fputs("\\u003c", out);
		else
			fputc_unlocked(text[i], out);
	}
	return 0;
}

static json_t *describe_run(const struct profile *profile)
{
	char *command = command_line(profile);
	json_t *cpus = json_array();
	json_t *stages = json_array();
	json_t *triggers = json_array();

	FOR_EACH (cpu, &profile->machine.allowed)
		APPEND_ROW(cpus, *cpu);
	FOR_EACH (stage, &profile->stages)
		json_array_append_new(stages, json_string(stage->name));
	append_integers(triggers, profile->triggers.items, profile->triggers.count);
	json_t *run = json_pack("{ss ss ss ss sI so so so}", "version", QPROF_VERSION, "command",
				command, "host", profile->run.host, "model", profile->machine.model,
				"started_unix_s", (json_int_t)profile->run.started_unix_s, "cpus",
				cpus, "stages", stages, "triggers", triggers);

	free(command);
	return run;
}

/* The reader of the page did not see the command line. */
static void set_time(json_t *filters, const char *option, int64_t time_ns)
{
	if (time_ns)
		json_object_set_new(filters, option,
				    json_sprintf("%gs", (double)time_ns / NS_PER_S));
}

static json_t *describe_filters(const struct options *options)
{
	const struct selection *selection = &options->selection;
	json_t *filters = json_pack("{ss* ss* ss* ss* ss*}", "stage", selection->stage, "thread",
				    selection->thread, "object", selection->object, "focus",
				    selection->focus, "ignore", selection->ignore)
				  ?: json_object();

	set_time(filters, "from", selection->from_ns);
	set_time(filters, "to", selection->to_ns);
	if (selection->trigger)
		json_object_set_new(filters, "before-trigger",
				    json_sprintf("%d", selection->trigger));
	set_time(filters, "extent", selection->extent_ns);
	return filters;
}

static void add_default_curve(json_t *summary, const struct analysis *analysis)
{
	index_list cores = {0};

	if (value_at(summary, "projection") || !*text_at(summary, "outlook"))
		return;
	for (int i = 1; i <= DOUBLINGS && ldexp(analysis->cpus, i) <= PROFILE_MAX_CPUS; i++)
		VECTOR_PUSH(&cores, (int32_t)lround(ldexp(analysis->cpus, i)));
	put_projections(summary, analysis, &cores);
	free(cores.items);
}

/* A line of the ledger has the colour of the lanes that lead to it. */
static json_t *describe_turns(void)
{
	json_t *turns = json_object();

	for (enum cause cause = 0; cause < CAUSE_COUNT; cause++)
		put(turns, cause_name(cause), json_integer(cause_turn(cause)));
	return turns;
}

bool html_write(FILE *out, const struct analysis *analysis, const struct options *options,
		struct problem *problem)
{
	json_t *summary = summary_build(analysis, options, problem);

	if (!summary)
		return false;
	json_t *data = json_object();

	add_default_curve(summary, analysis);
	put(data, "run", describe_run(analysis->profile));
	put(data, "filters", describe_filters(options));
	put_text(data, "weight", metric_name(options->weight));
	put(data, "summary", summary);
	put(data, "tables", summary_describe_tables());
	put(data, "turns", describe_turns());
	put(data, "series", series_describe(analysis));
	fputs(html_page_start, out);
	json_dump_callback(data, write_escaped, out, JSON_COMPACT | JSON_REAL_PRECISION(15));
	fputs(html_page_end, out);
	json_decref(data);
	return true;
}
