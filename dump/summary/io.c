/* The summary's sleeps, I/O and other waits in the kernel. */
#include "dump/summary/summary.h"

static const struct summary_column columns[] = {
	{"blocked_s", UNIT_TIME, "blocked", "Summed over threads.",
	 .field = FIELD(kernel_wait, blocked_ns)},
	{"reason", UNIT_TEXT, .title = "reason"},
	{"label", UNIT_NAME, .title = "where"},
	{0},
};

static json_t *build(const struct inquiry *inquiry)
{
	const struct profile *profile = inquiry->analysis->profile;
	json_t *array = json_array();

	FOR_EACH (wait, &inquiry->analysis->kernel_waits) {
		json_t *entry = add_entry(array);
		const char *target = wait->target < 0 ? NULL : profile->targets.items[wait->target];
		struct phrase place = say_location(profile, wait->location);

		put_text(entry, "reason", reason_name(wait->reason));
		put_text(entry, "target", target);
		put_location(entry, profile, wait->location);
		put_text(entry, "label",
			 target ? say("%s on %s", place.text, target).text : place.text);
		put_fields(entry, columns, wait);
	}
	return array;
}

const struct summary_table io_table = {
	.key = "io",
	.title = "Sleeps and I/O",
	.note = "and other waits in the kernel",
	.empty = "none was seen",
	.columns = columns,
	.build = build,
	.rows_shown = {0, 15},
};
