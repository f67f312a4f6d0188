#include "dump/compare/text.h"

#include <math.h>
#include <string.h>

/* Of the ideal speed-up. */
#define SMALLEST_PART 0.01

/* A table has a column for each count, and room for a few others. */
#define MAX_COUNTS (TABLE_MAX_COLUMNS - 2)

/* The columns of the highest counts, and their titles. */
struct counts {
	size_t first, count;
	struct word titles[MAX_COUNTS];
};

static const json_t *last_of(const json_t *list)
{
	return json_array_get(list, json_array_size(list) - 1);
}

static struct phrase say_factor(double factor)
{
	return say("%s×", say_mean(factor).text);
}

static void print_curve(const struct page *page, const json_t *runs)
{
	struct table table = {.columns = {{"threads", COLUMN_FIGURE},
					  {"CPUs", COLUMN_FIGURE},
					  {"wall", COLUMN_FIGURE},
					  {"speed-up", COLUMN_FIGURE},
					  {"ideal", COLUMN_FIGURE},
					  {"efficiency", COLUMN_OPTIONAL},
					  {"", COLUMN_BAR}}};
	double highest = 0;
	bool crowded = false;
	size_t index;
	json_t *run;

	json_array_foreach (runs, index, run)
		highest = fmax(highest,
			       fmax(number_at(run, "speedup"), number_at(run, "ideal_speedup")));
	json_array_foreach (runs, index, run) {
		crowded |= number_at(run, "count") > number_at(run, "cpus");
		TABLE_ROW(&table, say_count(number_at(run, "count")).text,
			  say_number(number_at(run, "cpus")).text, say_seconds(run, "wall_s").text,
			  say_factor(number_at(run, "speedup")).text,
			  say_factor(number_at(run, "ideal_speedup")).text,
			  say_percent(number_at(run, "efficiency")).text,
			  say_bar(number_at(run, "speedup") / highest, BAR_WIDTH).text);
	}
	page_heading(page, "Speed-up",
		     crowded ? "the ideal follows the CPUs, which were fewer than the threads"
			     : NULL);
	table_print(&table, page, 0);
}

/* Makes a table with a column for as many of the runs from `first` as fit, then the named ones. */
static struct table open_counts(struct counts *counts, const struct page *page, const json_t *runs,
				size_t first, const char *extra)
{
	size_t room = (size_t)fmin(MAX_COUNTS, fmax(2, (page->width - 40) / 9.0));
	struct table table = {0};
	struct column *column = table.columns;

	counts->count = json_array_size(runs) - first < room ? json_array_size(runs) - first : room;
	counts->first = json_array_size(runs) - counts->count;
	for (size_t i = 0; i < counts->count; i++) {
		const json_t *run = json_array_get(runs, counts->first + i);

		snprintf(counts->titles[i].text, sizeof(counts->titles[i].text), "at %.0f",
			 number_at(run, "count"));
		*column++ = (struct column){counts->titles[i].text, COLUMN_FIGURE};
	}
	if (extra)
		*column++ = (struct column){extra, COLUMN_FIGURE};
	*column = (struct column){"", COLUMN_NAME};
	return table;
}

static struct phrase say_part(const char *name)
{
	for (enum cause cause = 0; cause < CAUSE_COUNT; cause++)
		if (strcmp(name, cause_name(cause)) == 0)
			return say("%s: %s", name, cause_meaning(cause));
	return say("more busy time: extra work, or slower work");
}

/* The parts of the lost speed-up that matter at some count, by their size at the highest. */
static json_t *rank_parts(const json_t *runs)
{
	json_t *parts = json_array();
	const char *name;
	json_t *part;

	json_object_foreach (json_object_get(last_of(runs), "lost_speedup"), name, part) {
		bool matters = false;
		size_t index;
		json_t *run;

		json_array_foreach (runs, index, run)
			matters |= fabs(number_at(json_object_get(run, "lost_speedup"), name)) >=
				   SMALLEST_PART * number_at(run, "ideal_speedup");
		if (matters)
			json_array_append_new(parts,
					      json_pack("{ss sO}", "name", name, "size", part));
	}
	return rank_rows(parts, "size");
}

static void print_gap(const struct page *page, const json_t *runs)
{
	struct counts counts;
	struct table table = open_counts(&counts, page, runs, 1, NULL);
	json_t *parts = rank_parts(runs);
	size_t index;
	json_t *part;

	json_array_foreach (parts, index, part) {
		struct phrase words[TABLE_MAX_COLUMNS];
		const char *cells[TABLE_MAX_COLUMNS] = {0};

		for (size_t i = 0; i < counts.count; i++) {
			const json_t *run = json_array_get(runs, counts.first + i);
			double size = number_at(json_object_get(run, "lost_speedup"),
						text_at(part, "name"));

			words[i] = say(fabs(size) >= 0.005 ? "%.2f" : "-", size);
		}
		words[counts.count] = say_part(text_at(part, "name"));
		for (size_t i = 0; i <= counts.count; i++)
			cells[i] = words[i].text;
		table_add_row(&table, cells);
	}
	if (json_array_size(parts) > 0)
		page_heading(page, "Lost speed-up",
			     "each column adds up to the ideal less the speed-up");
	table_print(&table, page, 0);
	json_decref(parts);
}

static void print_growth(const struct page *page, const json_t *runs, const json_t *functions)
{
	struct counts counts;
	struct table table = open_counts(&counts, page, runs, 0, "growth");

	if (json_array_size(functions) == 0) {
		fputc('\n', page->out);
		page_paragraph(page, STYLE_PLAIN, "",
			       "No function's busy time grows with the threads.");
		return;
	}
	for (size_t row = 0; row < page_rows(page, json_array_size(functions), ROWS_SHOWN); row++) {
		const json_t *function = json_array_get(functions, row);
		const json_t *times = json_object_get(function, "self_busy_s");
		double growth = number_at(function, "growth");
		struct word words[TABLE_MAX_COLUMNS];
		const char *cells[TABLE_MAX_COLUMNS] = {0};

		for (size_t i = 0; i < counts.count; i++)
			words[i] = say_time(
				json_number_value(json_array_get(times, counts.first + i)) *
				NS_PER_S);
		words[counts.count] = isnan(growth) ? (struct word){"new"} : say_speedup(growth);
		for (size_t i = 0; i <= counts.count; i++)
			cells[i] = words[i].text;
		cells[counts.count + 1] = text_at(function, "name");
		table_add_row(&table, cells);
	}
	page_heading(page, "Busy time that grows with the threads", "summed over threads");
	table_print(&table, page, json_array_size(functions));
}

static void print_unseen_limit(const struct page *page, const json_t *report)
{
	const json_t *function = json_array_get(json_object_get(report, "functions"), 0);

	page_paragraph(page, STYLE_PLAIN, "",
		       say("The limit is one that no single profile shows: the work takes %s the "
			   "CPU time%s%s. "
			   "If it is the same work, the likely cause is memory bandwidth, or else "
			   "a shared cache, "
			   "shared hyperthreads or a lower clock speed.",
			   say_factor(number_at(report, "busy_growth")).text,
			   function ? ", and grows most in " : "",
			   function ? text_at(function, "name") : "")
			       .text);
	page_paragraph(page, STYLE_PLAIN, "Try: ",
		       "move less data (work in blocks that fit the cache, fuse loops, use smaller "
		       "types), "
		       "and keep each thread's data on its own NUMA node.");
}

void scaling_print(const struct page *page, const json_t *report)
{
	const json_t *runs = json_object_get(report, "runs");
	const json_t *top = last_of(runs);

	page_paragraph(page, STYLE_STRONG, "",
		       say("With %s it is %s as fast as with %s, of an ideal %s.",
			   say_amount(number_at(top, "count"), "thread").text,
			   say_factor(number_at(top, "speedup")).text,
			   say_count(number_at(json_array_get(runs, 0), "count")).text,
			   say_factor(number_at(top, "ideal_speedup")).text)
			       .text);
	if (json_is_true(json_object_get(report, "unseen_limit")))
		print_unseen_limit(page, report);
	print_curve(page, runs);
	print_gap(page, runs);
	print_growth(page, runs, json_object_get(report, "functions"));
	print_pooled_findings(
		page, report,
		say("Findings with %s", say_amount(number_at(top, "count"), "thread").text).text,
		(size_t)number_at(top, "profiles"));
	print_pooled_warnings(page, report);
}
