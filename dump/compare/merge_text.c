#include "dump/compare/text.h"

#include <math.h>

/* Of the capacity. */
#define SMALLEST_LEDGER_LINE 0.005
#define NOTABLE_IMBALANCE 1.1
/* Of the mean wall time, in the profile where it is highest. */
#define SMALLEST_ROW 0.01

struct merged {
	const struct page *page;
	const json_t *profiles;
	bool ranks; /* each profile is a different rank */
	double wall_s;
};

static bool are_ranks(const json_t *profiles)
{
	struct intern ranks = {0};
	size_t index;
	json_t *profile;

	json_array_foreach (profiles, index, profile) {
		double rank = number_at(profile, "rank");

		if (!isnan(rank))
			intern_add(&ranks, &rank, sizeof(rank), NULL);
	}
	bool distinct = ranks.count == json_array_size(profiles);

	intern_clear(&ranks);
	return distinct;
}

static struct phrase say_profile(const struct merged *merged, const json_t *profile)
{
	if (merged->ranks)
		return say("rank %.0f", number_at(profile, "rank"));
	return say_within(text_at(profile, "profile"), 24);
}

static struct phrase say_highest(const struct merged *merged, const json_t *spread)
{
	if (number_at(spread, "min") == number_at(spread, "max"))
		return say("-");
	return say_profile(merged,
			   json_array_get(merged->profiles, (size_t)number_at(spread, "highest")));
}

static struct table spread_table(void)
{
	return (struct table){.columns = {{"mean", COLUMN_FIGURE},
					  {"deviation", COLUMN_OPTIONAL},
					  {"min", COLUMN_FIGURE},
					  {"max", COLUMN_FIGURE},
					  {"max in", COLUMN_OPTIONAL},
					  {"", COLUMN_NAME}}};
}

static struct word say_plain(const json_t *object, const char *key)
{
	return say_mean(number_at(object, key));
}

static void add_spread(struct table *table, const struct merged *merged, const char *name,
		       const json_t *spread,
		       struct word (*say_figure)(const json_t *, const char *))
{
	TABLE_ROW(table, say_figure(spread, "mean").text, say_figure(spread, "deviation").text,
		  say_figure(spread, "min").text, say_figure(spread, "max").text,
		  say_highest(merged, spread).text, name);
}

static void print_totals(const struct merged *merged, const json_t *spreads)
{
	struct table table = spread_table();

	add_spread(&table, merged, "wall time", json_object_get(spreads, "wall_s"), say_seconds);
	add_spread(&table, merged, "effective parallelism",
		   json_object_get(spreads, "effective_parallelism"), say_plain);
	add_spread(&table, merged, "nominal parallelism",
		   json_object_get(spreads, "nominal_parallelism"), say_plain);
	add_spread(&table, merged, "CPUs", json_object_get(spreads, "cpus"), say_plain);
	fputc('\n', merged->page->out);
	table_print(&table, merged->page, 0);
}

static void print_ledger(const struct merged *merged, const json_t *spreads)
{
	const json_t *capacity = json_object_get(spreads, "capacity_s");
	struct table table = spread_table();
	json_t *lines = json_array();
	const char *cause;
	size_t index;
	json_t *line;

	json_object_foreach (json_object_get(spreads, "lost_s"), cause, line) {
		if (number_at(line, "max") <= SMALLEST_LEDGER_LINE * number_at(capacity, "mean"))
			continue;
		json_t *named = json_pack("{ss}", "name", cause);

		json_object_update(named, line);
		json_array_append_new(lines, named);
	}
	rank_rows(lines, "mean");
	add_spread(&table, merged, "busy", json_object_get(spreads, "busy_s"), say_seconds);
	json_array_foreach (lines, index, line)
		add_spread(&table, merged, text_at(line, "name"), line, say_seconds);
	page_heading(merged->page, "Where the CPU time went",
		     say("%s available, on average", say_seconds(capacity, "mean").text).text);
	table_print(&table, merged->page, 0);
	json_decref(lines);
}

static void print_rows(const struct merged *merged, const json_t *rows, const char *key,
		       const char *title, const char *note)
{
	struct table table = spread_table();
	double least_s = merged->page->top > 0 ? 0 : SMALLEST_ROW * merged->wall_s;
	size_t count = 0;
	size_t index;
	json_t *row;

	json_array_foreach (rows, index, row) {
		const json_t *spread = json_object_get(json_object_get(row, "spread"), key);

		if (number_at(spread, "max") > least_s &&
		    count++ < page_rows(merged->page, json_array_size(rows), ROWS_SHOWN))
			add_spread(&table, merged, text_at(row, "name"), spread, say_seconds);
	}
	if (count > 0)
		page_heading(merged->page, title, note);
	table_print(&table, merged->page, count);
}

static void print_profiles(const struct merged *merged)
{
	const char *key = merged->ranks ? "busy_s" : "wall_s";
	json_t *ranked = rank_rows(json_copy((json_t *)merged->profiles), key);
	struct table table = {.columns = {{"", COLUMN_NAME},
					  {"host", COLUMN_OPTIONAL},
					  {"wall", COLUMN_FIGURE},
					  {"busy", COLUMN_FIGURE},
					  {"", COLUMN_BAR}}};
	double highest = number_at(json_array_get(ranked, 0), key);

	for (size_t i = 0; i < page_rows(merged->page, json_array_size(ranked), ROWS_SHOWN); i++) {
		const json_t *row = json_array_get(ranked, i);

		TABLE_ROW(&table,
			  merged->ranks ? say_profile(merged, row).text : text_at(row, "profile"),
			  text_at(row, "host"), say_seconds(row, "wall_s").text,
			  say_seconds(row, "busy_s").text,
			  say_bar(share_of(number_at(row, key), highest), BAR_WIDTH).text);
	}
	page_heading(merged->page, merged->ranks ? "Ranks" : "Profiles",
		     merged->ranks ? "the busiest first" : "the slowest first");
	table_print(&table, merged->page, json_array_size(ranked));
	json_decref(ranked);
}

static void print_imbalance(const struct merged *merged, const json_t *report)
{
	const json_t *busy = json_object_get(json_object_get(report, "spread"), "busy_s");
	const char *function = text_at(report, "imbalance_function");
	struct phrase where =
		say(", and most of the excess is in %s", say_within(function, 200).text);

	page_paragraph(merged->page, STYLE_PLAIN, "",
		       say("The work is uneven: %s is busy for %s the mean%s. If the others wait "
			   "for it, balancing would gain up to that much.",
			   say_highest(merged, busy).text,
			   say_speedup(number_at(report, "imbalance")).text,
			   *function ? where.text : "")
			       .text);
}

void merge_print(const struct page *page, const json_t *report)
{
	const json_t *profiles = json_object_get(report, "profiles");
	const json_t *spreads = json_object_get(report, "spread");
	struct merged merged = {page, profiles, are_ranks(profiles), number_at(report, "wall_s")};
	double count = (double)json_array_size(profiles);
	struct phrase title = say("%s of %s", say_amount(count, merged.ranks ? "rank" : "run").text,
				  text_at(report, "command"));

	page_paragraph(page, STYLE_STRONG, "", say_within(title.text, page->width).text);
	if (merged.ranks && number_at(report, "imbalance") >= NOTABLE_IMBALANCE)
		print_imbalance(&merged, report);
	print_totals(&merged, spreads);
	print_pooled_findings(page, report, "Findings", json_array_size(profiles));
	print_ledger(&merged, spreads);
	print_rows(&merged, json_object_get(report, "functions"), "self_normalized_s", "Functions",
		   "self normalized time");
	print_rows(&merged, json_object_get(report, "objects"), "wait_s", "Objects",
		   "waiting, summed over threads");
	print_profiles(&merged);
	print_pooled_warnings(page, report);
}
