#include "dump/html/html.h"

#include "dump/export/export.h"
#include "dump/html/catalog.h"
#include "dump/html/conclusions.h"
#include "dump/html/series.h"

#include <stdlib.h>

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
	PAGE_FILE("chart.js")
	PAGE_FILE("lanes.js")
	PAGE_FILE("flame.js")
	PAGE_FILE("table.js")
	PAGE_FILE("rows.js")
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

bool html_write(FILE *out, const struct analysis *analysis, const struct options *options,
		struct problem *problem)
{
	json_t *data = json_pack(
		"{so so ss so so}", "run", describe_run(analysis->profile), "filters",
		describe_filters(options), "weight", metric_name(options->weight), "conclusions",
		conclusions_describe(analysis), "series", series_describe(analysis->view));

	(void)problem;
	fputs(html_page_start, out);
	json_dump_callback(data, write_escaped, out, JSON_COMPACT | JSON_REAL_PRECISION(6));
	fputs(html_page_end, out);
	json_decref(data);
	return true;
}
