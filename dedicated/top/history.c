#include "dedicated/top/history.h"

#include "dedicated/top/values.h"

#include <sys/param.h>

#define AXIS_WIDTH 6
#define LEGEND_WIDTH 20

void history_add(struct history *history, const json_t *summary)
{
	struct history_point sum = {0};
	double time_s = 0;
	const json_t *part;

	FOR_EACH_ROW (part, json_object_get(summary, "parallelism"), "over_time") {
		double new_s =
			number_of(part, "to_s") - fmax(number_of(part, "from_s"), history->until_s);

		if (!(new_s > 0) || isnan(number_of(part, "effective_parallelism")))
			continue;
		sum.effective += new_s * number_of(part, "effective_parallelism");
		sum.nominal += new_s * number_of(part, "nominal_parallelism");
		time_s += new_s;
	}
	if (time_s == 0)
		return;
	history->points[history->count++ % HISTORY_POINTS] =
		(struct history_point){sum.effective / time_s, sum.nominal / time_s};
	history->until_s = number_of(summary, "to_s");
}

/* 1 is the latest. */
static struct history_point point_of_age(const struct history *history, size_t age)
{
	return history->points[(history->count - age) % HISTORY_POINTS];
}

/* The figures are in rows of the chart, from the bottom of this one. */
static void draw_cell(struct sheet *sheet, double effective, double nominal)
{
	static const char *const eighths[] = {"▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
	long filled = lround(8 * fmin(effective, 1));

	/* A cell shows one of the two, so it goes to the one that has more of it. */
	if (filled > 0 && fmin(nominal, 1) - effective < fmax(effective, 0.5))
		sheet_add(sheet, INK_GOOD, "%s", eighths[filled - 1]);
	else
		sheet_add(sheet, INK_CAUTION, "%s", nominal >= 0.5 ? "░" : " ");
}

void history_draw(const struct history *history, double cpus, int height, struct sheet *sheet)
{
	size_t columns = (size_t)MAX(0, sheet->width - AXIS_WIDTH - LEGEND_WIDTH);
	size_t shown = MIN(MIN(columns, history->count), HISTORY_POINTS);
	double peak = 0;

	if (!shown)
		return;
	for (size_t age = shown; age > 0; age--)
		peak = fmax(peak, point_of_age(history, age).nominal);
	/* A crowd that is ready to run must not flatten what runs. */
	double top = fmax(cpus, fmin(round(peak), 2 * cpus));

	for (int row = height - 1; row >= 0; row--) {
		sheet_line(sheet);
		if (row == height - 1)
			sheet_add(sheet, INK_FAINT, "%4.4g%s┤", top, round(peak) > top ? "+" : " ");
		else
			sheet_add(sheet, INK_FAINT, row ? "     │" : "   0 ┤");
		sheet_add(sheet, INK_PLAIN, "%*s", (int)(columns - shown), "");
		for (size_t age = shown; age > 0; age--)
			draw_cell(sheet, point_of_age(history, age).effective / top * height - row,
				  point_of_age(history, age).nominal / top * height - row);
		if (row == 1) {
			sheet_add(sheet, INK_CAUTION, "  ░");
			sheet_add(sheet, INK_PLAIN, " nominal %7.2f",
				  point_of_age(history, 1).nominal);
		} else if (row == 0) {
			sheet_add(sheet, INK_GOOD, "  █");
			sheet_add(sheet, INK_PLAIN, " effective %5.2f",
				  point_of_age(history, 1).effective);
		}
	}
}
