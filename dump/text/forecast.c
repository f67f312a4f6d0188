/* The answers to --what-if and --cores. */
#include "dump/text/text.h"

#define PROJECTED_FINDINGS_SHOWN 3

void print_what_if(const struct report *report)
{
	page_heading(report->page, text_at(report->summary, "what_if.title"), NULL);
	page_paragraph(report->page, STYLE_PLAIN, "  ", text_at(report->summary, "what_if.text"));
}

static void print_projection(const struct page *page, const json_t *projection)
{
	const json_t *findings = value_at(projection, "findings");

	page_heading(page, say("On %s", say_amount(number_at(projection, "cpus"), "CPU").text).text,
		     text_at(projection, "text"));
	if (json_array_size(findings) == 0)
		page_paragraph(page, STYLE_PLAIN, "  ",
			       "Nothing that was seen would limit it there.");
	for (size_t i = 0; i < page_rows(page, json_array_size(findings), PROJECTED_FINDINGS_SHOWN);
	     i++) {
		const json_t *finding = json_array_get(findings, i);

		page_paragraph(page, STYLE_PLAIN, say("  %zu. ", i + 1).text,
			       say("%s: another %s if fixed (%s)", text_at(finding, "title"),
				   say_speedup(number_at(finding, "predicted_speedup")).text,
				   text_at(finding, "range"))
				       .text);
		page_paragraph(page, STYLE_FAINT, "     Try: ", text_at(finding, "hint"));
	}
}

void print_projections(const struct report *report)
{
	size_t index;
	json_t *projection;

	json_array_foreach (value_at(report->summary, "projection"), index, projection)
		print_projection(report->page, projection);
	fputc('\n', report->page->out);
	page_paragraph(report->page, STYLE_FAINT, "",
		       text_at(report->summary, "projection_assumptions"));
}

void print_outlook(const struct report *report)
{
	const char *outlook = text_at(report->summary, "outlook");

	if (!*outlook)
		return;
	fputc('\n', report->page->out);
	page_paragraph(report->page, STYLE_PLAIN, "", say("%s (--cores)", outlook).text);
}
