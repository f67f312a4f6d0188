/* The parts of the report that speak of the whole run. */
#include "dump/text/text.h"

#include "dump/profile/utf8.h"

#include <math.h>

#define FINDINGS_SHOWN 3
#define STUCK_THREADS_SHOWN 12
#define TRIGGERS_SHOWN 8
#define BAR_WIDTH 24
#define HISTOGRAM_ROWS 17

void print_title(const struct report *report)
{
	const struct page *page = report->page;
	struct phrase command = {""};
	size_t index;
	json_t *argument;

	json_array_foreach (value_at(report->summary, "command"), index, argument)
		command = say("%s%s%s", command.text, *command.text ? " " : "",
			      json_string_value(argument));
	page_text(
		page, STYLE_STRONG,
		say_within(*command.text ? command.text : report->inquiry->analysis->profile->path,
			   page->width)
			.text);
	fputc('\n', page->out);
	page_paragraph(page, STYLE_PLAIN, "", text_at(report->summary, "description"));
	page_paragraph(page, STYLE_PLAIN, "", text_at(report->summary, "verdict"));
}

void print_deadlocks(const struct report *report)
{
	const struct page *page = report->page;
	size_t index;
	json_t *deadlock;

	json_array_foreach (value_at(report->summary, "deadlocks"), index, deadlock) {
		const json_t *waits = value_at(deadlock, "waits");
		size_t shown = page_rows(page, json_array_size(waits), STUCK_THREADS_SHOWN);

		fputc('\n', page->out);
		page_paragraph(page, STYLE_BAD, "", text_at(deadlock, "title"));
		for (size_t i = 0; i < shown; i++)
			page_paragraph(page, STYLE_PLAIN, "  - ",
				       text_at(json_array_get(waits, i), "text"));
		if (shown < json_array_size(waits))
			page_paragraph(
				page, STYLE_FAINT, "  ",
				say("and %zu more (--top N)", json_array_size(waits) - shown).text);
	}
}

static void print_finding(const struct page *page, const json_t *finding, size_t index)
{
	const char *title = text_at(finding, "title");
	double speedup = number_at(finding, "predicted_speedup");
	double lost = number_at(finding, "lost_share");
	struct phrase number = say("%zu. ", index + 1);
	struct phrase indent = say("%*s", utf8_width(number.text), "");
	struct phrase gain = speedup < 100
				     ? say("about %s faster if fixed (%s)",
					   say_speedup(speedup).text, text_at(finding, "range"))
				     : say("over 100× faster if fixed");
	int room = (int)fmin(page->width, 110) - utf8_width(number.text) - utf8_width(title) -
		   utf8_width(gain.text);
	struct phrase loss = {""};

	fputc('\n', page->out);
	if (room >= 2) {
		page_text(page, STYLE_STRONG, say("%s%s%*s", number.text, title, room, "").text);
		page_text(page, STYLE_GOOD, gain.text);
		fputc('\n', page->out);
	} else {
		page_paragraph(page, STYLE_STRONG, number.text, title);
		page_paragraph(page, STYLE_GOOD, indent.text, gain.text);
	}
	if (!isnan(lost))
		loss = say("%s of CPU time lost. ", say_percent(lost).text);
	page_paragraph(page, STYLE_PLAIN, indent.text,
		       say("%s%s", loss.text, text_at(finding, "evidence")).text);
	page_paragraph(page, STYLE_PLAIN, say("%sTry: ", indent.text).text,
		       text_at(finding, "hint"));
}

void print_findings(const struct report *report)
{
	const json_t *findings = value_at(report->summary, "findings");
	size_t count = json_array_size(findings);
	size_t shown = page_rows(report->page, count, FINDINGS_SHOWN);

	for (size_t i = 0; i < shown; i++)
		print_finding(report->page, json_array_get(findings, i), i);
	if (shown < count)
		page_paragraph(report->page, STYLE_FAINT, "   ",
			       say("and %s (--top N)",
				   say_amount((double)(count - shown), "smaller finding").text)
				       .text);
}

void print_ledger(const struct report *report)
{
	json_t *lines = notable_rows(report, &ledger_table, MEDIUM_SECTION);

	if (json_array_size(lines) > 0)
		page_heading(report->page, ledger_table.title,
			     say("%s available%s",
				 say_seconds(report->summary, "ledger.capacity_s").text,
				 report->inquiry->analysis->view->filters_samples
					 ? ", for all threads"
					 : "")
				     .text);
	print_rows(report->page, &(struct excerpt){ledger_table.columns, lines, report->summary,
						   .shown = json_array_size(lines)});
	json_decref(lines);
}

void print_warnings(const struct report *report, bool doubting)
{
	bool is_first = true;
	size_t index;
	json_t *warning;

	json_array_foreach (value_at(report->summary, "warnings"), index, warning) {
		if (json_is_true(value_at(warning, "doubts_findings")) != doubting)
			continue;
		if (is_first)
			fputc('\n', report->page->out);
		is_first = false;
		page_paragraph(report->page, STYLE_CAUTION,
			       "Warning: ", text_at(warning, "message"));
	}
}

static double share_in_range(const json_t *times_s, size_t from, size_t to, double wall_s)
{
	double sum_s = 0;

	for (size_t i = from; i <= to && i < json_array_size(times_s); i++)
		sum_s += json_number_value(json_array_get(times_s, i));
	return share_of(sum_s, wall_s);
}

static void print_histograms(const struct page *page, const json_t *summary)
{
	struct table table = {.columns = {{"threads", COLUMN_FIGURE},
					  {"effective", COLUMN_FIGURE},
					  {"", COLUMN_BAR},
					  {"nominal", COLUMN_FIGURE},
					  {"", COLUMN_BAR}}};
	const json_t *effective_s = value_at(summary, "parallelism.effective_s");
	const json_t *nominal_s = value_at(summary, "parallelism.nominal_s");
	double wall_s = number_at(summary, "wall_s");
	size_t count = json_array_size(nominal_s);
	size_t step = (count + HISTOGRAM_ROWS - 1) / HISTOGRAM_ROWS;

	/* None and one keep rows of their own. */
	for (size_t from = 0, to = 0; from < count; from = to + 1) {
		to = from < 2 ? from : (size_t)fmin((double)(from + step - 1), (double)count - 1);
		double effective = share_in_range(effective_s, from, to, wall_s);
		double nominal = share_in_range(nominal_s, from, to, wall_s);

		TABLE_ROW(&table,
			  from == to ? say("%zu", from).text : say("%zu-%zu", from, to).text,
			  say_percent(effective).text, say_bar(effective, BAR_WIDTH).text,
			  say_percent(nominal).text, say_bar(nominal, BAR_WIDTH).text);
	}
	page_heading(page, "Parallelism",
		     "share of wall time; effective is busy, nominal adds spinning and ready");
	table_print(&table, page, 0);
}

void print_parallelism(const struct report *report)
{
	print_histograms(report->page, report->summary);
	print_table(report, &ceilings_table, MEDIUM_SECTION);
}

void print_triggers(const struct report *report)
{
	const json_t *moments = value_at(report->summary, "triggers_s");
	size_t shown = page_rows(report->page, json_array_size(moments), TRIGGERS_SHOWN);
	struct phrase list = {""};

	if (shown == 0)
		return;
	for (size_t i = 0; i < shown; i++)
		list = say("%s%s%zu at %s", list.text, i > 0 ? ", " : "", i + 1,
			   say_seconds(moments, say("%zu", i).text).text);
	if (shown < json_array_size(moments))
		list = say("%s and %zu more", list.text, json_array_size(moments) - shown);
	page_heading(report->page, "Triggers", "--before-trigger N reports on what led up to one");
	page_paragraph(report->page, STYLE_PLAIN, "  ", list.text);
}

void print_trust(const struct report *report)
{
	size_t index;
	json_t *fact;

	page_heading(report->page, "How far to trust this", NULL);
	json_array_foreach (value_at(report->summary, "trust.facts"), index, fact)
		page_paragraph(report->page, STYLE_PLAIN,
			       say("  %-12s", text_at(fact, "name")).text, text_at(fact, "text"));
}
