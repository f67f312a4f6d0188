/* Where the CPU time went, and what bounds the speed-up. */
#include "dump/summary/summary.h"

#include <string.h>

/* Of the capacity. */
#define SMALLEST_LINE 0.005

struct line {
	const char *cause, *meaning;
	double time_ns;
};

static const struct summary_column line_columns[] = {
	{"cause", UNIT_TEXT, .title = ""},
	{"time_s", UNIT_TIME, "", .field = FIELD(line, time_ns)},
	{"time_s", UNIT_TIME, "", .whole = "ledger.capacity_s"},
	{"time_s", UNIT_BAR, "", .whole = "ledger.capacity_s"},
	{"meaning", UNIT_NAME, .title = ""},
	{0},
};

static const struct summary_column ceiling_columns[] = {
	{"max_speedup", UNIT_SPEEDUP, "at most", "With any number of cores; not a prediction.",
	 .field = FIELD(ceiling, speedup)},
	{"serial_s", UNIT_TIME, "one at a time for", .field = FIELD(ceiling, serial_ns)},
	{"label", UNIT_NAME, .title = "because of"},
	{0},
};

json_t *summary_ledger(const struct analysis *analysis)
{
	json_t *ledger = json_object();
	json_t *lost = json_object();

	put_seconds(ledger, "capacity_s", analysis->ledger.capacity_ns);
	put_seconds(ledger, "busy_s", analysis->ledger.busy_ns);
	for (enum cause cause = 0; cause < CAUSE_COUNT; cause++)
		put_seconds(lost, cause_name(cause), analysis->ledger.lost_ns[cause]);
	put(ledger, "lost_s", lost);
	return ledger;
}

static json_t *build_lines(const struct inquiry *inquiry)
{
	const struct ledger *ledger = &inquiry->analysis->ledger;
	struct line lines[1 + CAUSE_COUNT] = {{"busy", "", ledger->busy_ns}};
	json_t *array = json_array();

	for (enum cause cause = 0; cause < CAUSE_COUNT; cause++)
		lines[1 + cause] = (struct line){cause_name(cause), cause_meaning(cause),
						 ledger->lost_ns[cause]};
	rank_by(lines + 1, CAUSE_COUNT, sizeof(*lines), offsetof(struct line, time_ns));
	for (size_t i = 0; i < ARRAY_LENGTH(lines) && ledger->capacity_ns > 0; i++) {
		if (i > 0 && lines[i].time_ns < 0.5)
			break;
		json_t *entry = add_entry(array);

		put_text(entry, "cause", lines[i].cause);
		put_text(entry, "meaning", lines[i].meaning);
		put_fields(entry, line_columns, &lines[i]);
	}
	return array;
}

static bool line_is_notable(const json_t *row, const json_t *summary, enum medium medium,
			    bool chosen)
{
	(void)medium;
	(void)chosen;
	return strcmp(text_at(row, "cause"), "busy") == 0 ||
	       number_at(row, "time_s") >= SMALLEST_LINE * number_at(summary, "ledger.capacity_s");
}

const struct summary_table ledger_table = {
	.key = "ledger_lines",
	.title = "Where the CPU time went",
	.columns = line_columns,
	.build = build_lines,
	.is_notable = line_is_notable,
};

static json_t *build_ceilings(const struct inquiry *inquiry)
{
	const struct profile *profile = inquiry->analysis->profile;
	json_t *array = json_array();

	FOR_EACH (ceiling, &inquiry->analysis->ceilings) {
		json_t *entry = add_entry(array);
		bool lock = ceiling->object >= 0;

		put_text(entry, "cause", cause_name(lock ? CAUSE_CONTENTION : CAUSE_SERIAL));
		put_text(entry, "object",
			 lock ? profile->objects.items[ceiling->object].name : NULL);
		put_text(entry, "label",
			 lock ? say_object(profile, ceiling->object).text : "serial code");
		put_fields(entry, ceiling_columns, ceiling);
	}
	return array;
}

const struct summary_table ceilings_table = {
	.key = "ceilings",
	.title = "Ceilings",
	.note = "upper bounds on speed-up with any number of cores, not predictions",
	.columns = ceiling_columns,
	.build = build_ceilings,
	.rows_shown = {0, 8},
};
