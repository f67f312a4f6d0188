/* The summary's stages. */
#include "dump/drill/stages.h"

#include "dump/summary/summary.h"

#include <stdlib.h>

#define STAGES_ANALYSED 20

/* Of wall time, for the first screen. */
#define SMALLEST_TOP_SHARE 0.01

/* clang-format off */
static const struct summary_column columns[] = {
	{"label", UNIT_TEXT, .title = "stage"},
	{"wall_s", UNIT_TIME, "wall", .field = FIELD(stage_row, run.time_ns)},
	{"share", UNIT_SHARE, "share", "Of the wall time.", .optional = true},
	{"effective_parallelism", UNIT_PARALLELISM, "eff/nom", "Effective and nominal parallelism.",
	 .optional = true},
	{"findings.0.overall_speedup", UNIT_SPEEDUP, "gain",
	 .meaning = "What fixing its first finding would gain the whole run."},
	{"findings.0.title", UNIT_NAME, .title = "first finding"},
	{0},
};
/* clang-format on */

static void put_stage_conclusions(json_t *entry, const struct analysis *whole,
				  const struct stage_row *row)
{
	struct view view;
	struct analysis *stage = stage_analyse(&view, whole->view, row->stage);
	json_t *findings = summary_findings(stage, &stage->findings);

	for (size_t i = 0; i < stage->findings.count; i++)
		put(json_array_get(findings, i), "overall_speedup",
		    summary_number(
			    stage_gain_overall(whole, row, stage->findings.items[i].gain.speedup)));
	put(entry, "ledger", summary_ledger(stage));
	put(entry, "findings", findings);
	analysis_free(stage);
}

json_t *summary_stages(const struct analysis *analysis, size_t most_analysed)
{
	stage_table stages = stages_tabulate(analysis->view, most_analysed);
	json_t *array = json_array();

	FOR_EACH (row, &stages) {
		json_t *entry = add_entry(array);
		const char *name = analysis->profile->stages.items[row->stage].name;

		put_text(entry, "name", name);
		put_text(entry, "label", *name ? name : "(unnamed)");
		put(entry, "id", json_integer(row->stage));
		put_fields(entry, columns, row);
		put(entry, "share",
		    summary_number(share_of(row->run.time_ns, analysis->weights.wall_ns)));
		put_parallelism(entry, &row->run);
		put(entry, "ledger", NULL);
		put(entry, "findings", NULL);
		if (row->analysed)
			put_stage_conclusions(entry, analysis, row);
	}
	free(stages.items);
	return array;
}

static json_t *build(const struct inquiry *inquiry)
{
	return summary_stages(inquiry->analysis,
			      (size_t)(inquiry->options->top ?: STAGES_ANALYSED));
}

static bool is_notable(const json_t *row, const json_t *summary, enum medium medium, bool chosen)
{
	(void)summary;
	(void)chosen;
	return medium != MEDIUM_FIRST_SCREEN || number_at(row, "share") >= SMALLEST_TOP_SHARE;
}

const struct summary_table stages_table = {
	.key = "stages",
	.title = "Stages",
	.note = "gain is for the whole run; --stage NAME reports on one",
	.empty = "none; qprof_stage() names them",
	.columns = columns,
	.build = build,
	.rows_shown = {6, STAGES_ANALYSED},
	.is_notable = is_notable,
};
