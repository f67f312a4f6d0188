#include "dump/compare/text.h"

#include <math.h>

/* Single runs of one program often differ by this much. */
#define SAME_SPEED 1.02

static struct phrase say_change(double seconds)
{
	return say("%s%s", seconds < 0 ? "-" : "+", say_time(fabs(seconds) * NS_PER_S).text);
}

static void print_verdict(const struct page *page, const json_t *report)
{
	const char *before = text_at(json_object_get(report, "before"), "profile");
	const char *after = text_at(json_object_get(report, "after"), "profile");
	double speedup = number_at(report, "speedup");
	bool differs = fabs(speedup - 1) > number_at(report, "speedup_error");
	struct phrase how = say("about as fast as");

	if (*text_at(report, "speedup_unknown")) {
		page_paragraph(
			page, STYLE_STRONG, "",
			say("The speed of %s against %s cannot be judged.", after, before).text);
		page_paragraph(page, STYLE_PLAIN,
			       "Why: ", say("%s.", text_at(report, "speedup_unknown")).text);
		return;
	}
	if (!(speedup > 0))
		how = say("not comparable, for lack of recorded time, with");
	else if (differs && speedup > SAME_SPEED)
		how = say("%s as fast as", say_speedup(speedup).text);
	else if (differs && 1 / speedup > SAME_SPEED)
		how = say("%s as slow as", say_speedup(1 / speedup).text);
	page_paragraph(page, STYLE_STRONG, "", say("%s is %s %s.", after, how.text, before).text);
	if (number_at(report, "after.work") > 0)
		page_paragraph(
			page, STYLE_PLAIN, "",
			"That is in work for each second. The times below are of the whole runs.");
	else if (fabs(log(speedup)) <= log(SAME_SPEED))
		page_paragraph(
			page, STYLE_FAINT, "",
			"If the runs have a fixed length, give the work that each did: --work A,B");
}

static void print_totals(const struct page *page, const json_t *report)
{
	const json_t *before = json_object_get(report, "before");
	const json_t *after = json_object_get(report, "after");
	struct table table = {.columns = {{"", COLUMN_TEXT},
					  {"before", COLUMN_FIGURE},
					  {"after", COLUMN_FIGURE}}};
	static const char *const times[][2] = {{"wall time", "wall_s"}, {"busy time", "busy_s"}};
	static const char *const means[][2] = {{"effective parallelism", "effective_parallelism"},
					       {"nominal parallelism", "nominal_parallelism"}};

	for (size_t i = 0; i < ARRAY_LENGTH(times); i++)
		TABLE_ROW(&table, times[i][0], say_seconds(before, times[i][1]).text,
			  say_seconds(after, times[i][1]).text);
	for (size_t i = 0; i < ARRAY_LENGTH(means); i++)
		TABLE_ROW(&table, means[i][0], say_mean(number_at(before, means[i][1])).text,
			  say_mean(number_at(after, means[i][1])).text);
	if (number_at(after, "work") > 0)
		TABLE_ROW(&table, "work", say("%g", number_at(before, "work")).text,
			  say("%g", number_at(after, "work")).text);
	TABLE_ROW(&table, "CPUs", say_number(number_at(before, "cpus")).text,
		  say_number(number_at(after, "cpus")).text);
	if (number_at(before, "profiles") + number_at(after, "profiles") > 2)
		TABLE_ROW(&table, "profiles averaged",
			  say_count(number_at(before, "profiles")).text,
			  say_count(number_at(after, "profiles")).text);
	fputc('\n', page->out);
	table_print(&table, page, 0);
}

static struct word say_gain(double speedup)
{
	return speedup > 1 ? say_speedup(speedup) : (struct word){"-"};
}

static void print_finding_changes(const struct page *page, const json_t *findings)
{
	struct table table = {.columns = {{"", COLUMN_TEXT},
					  {"before", COLUMN_FIGURE},
					  {"after", COLUMN_FIGURE},
					  {"", COLUMN_NAME}}};

	if (json_array_size(findings) == 0)
		return;
	for (size_t i = 0; i < page_rows(page, json_array_size(findings), ROWS_SHOWN); i++) {
		const json_t *row = json_array_get(findings, i);

		TABLE_ROW(&table, text_at(row, "fate"),
			  say_gain(number_at(row, "before_speedup")).text,
			  say_gain(number_at(row, "after_speedup")).text, text_at(row, "title"));
	}
	page_heading(page, "Findings", "what fixing each would gain");
	table_print(&table, page, json_array_size(findings));
}

/* Returns how many there are. */
static size_t print_changes(const struct page *page, const json_t *rows, const char *title,
			    const char *note)
{
	struct table table = {.columns = {{"before", COLUMN_FIGURE},
					  {"after", COLUMN_FIGURE},
					  {"change", COLUMN_FIGURE},
					  {"error", COLUMN_OPTIONAL},
					  {"", COLUMN_NAME}}};

	if (json_array_size(rows) == 0)
		return 0;
	for (size_t i = 0; i < page_rows(page, json_array_size(rows), ROWS_SHOWN); i++) {
		const json_t *row = json_array_get(rows, i);
		struct phrase error = say("±%s", say_seconds(row, "error_s").text);

		TABLE_ROW(&table, say_seconds(row, "before_s").text,
			  say_seconds(row, "after_s").text,
			  say_change(number_at(row, "change_s")).text,
			  number_at(row, "error_s") > 0 ? error.text : "-", text_at(row, "name"));
	}
	page_heading(page, title, note);
	table_print(&table, page, json_array_size(rows));
	return json_array_size(rows);
}

void diff_print(const struct page *page, const json_t *report)
{
	size_t changes = 0;

	print_verdict(page, report);
	print_totals(page, report);
	print_finding_changes(page, json_object_get(report, "findings"));
	changes +=
		print_changes(page, json_object_get(report, "lost"), "Lost CPU time", "by cause");
	changes += print_changes(page, json_object_get(report, "functions"), "Functions",
				 "self normalized time");
	changes += print_changes(page, json_object_get(report, "objects"), "Objects",
				 "waiting, summed over threads");
	print_pooled_warnings(page, report);
	fputc('\n', page->out);
	page_paragraph(page, STYLE_FAINT, "",
		       changes == 0
			       ? "No cause, function or object changed by more than chance allows."
			       : "Small changes, and those within the error, are left out.");
	if (number_at(json_object_get(report, "before"), "profiles") == 1)
		page_paragraph(page, STYLE_FAINT, "",
			       "Single runs can differ by 10% or more. For finer changes, compare "
			       "several: --diff 'before.*.json' 'after.*.json'");
}
