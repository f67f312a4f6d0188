#include "dump/compare/text.h"

#define FINDINGS_SHOWN 3
/* A finding of one profile in many has almost no mean gain. */
#define SMALLEST_MEAN_SPEEDUP 1.01

void print_pooled_findings(const struct page *page, const json_t *report, const char *title,
			   size_t profiles)
{
	const json_t *findings = json_object_get(report, "findings");
	size_t count = 0;

	while (number_at(json_array_get(findings, count), "predicted_speedup") >=
	       SMALLEST_MEAN_SPEEDUP)
		count++;
	size_t shown = page_rows(page, count, FINDINGS_SHOWN);

	if (shown > 0)
		page_heading(page, title, NULL);
	for (size_t i = 0; i < shown; i++) {
		const json_t *finding = json_array_get(findings, i);
		struct phrase gain = say("about %s faster if fixed",
					 say_speedup(number_at(finding, "predicted_speedup")).text);

		if (profiles > 1)
			gain = say("%s, on average; found in %s of %s", gain.text,
				   say_count(number_at(finding, "profiles")).text,
				   say_amount((double)profiles, "profile").text);
		page_paragraph(page, STYLE_STRONG, say("  %zu. ", i + 1).text,
			       text_at(finding, "title"));
		page_paragraph(page, STYLE_GOOD, "     ", gain.text);
		page_paragraph(page, STYLE_PLAIN, "     Try: ", text_at(finding, "hint"));
	}
}

void print_pooled_warnings(const struct page *page, const json_t *report)
{
	size_t index;
	json_t *warning;

	json_array_foreach (json_object_get(report, "warnings"), index, warning) {
		double others = number_at(warning, "profiles") - 1;
		struct phrase where = say("%s", text_at(warning, "profile"));

		if (others > 0)
			where = say("%s and %s", where.text, say_amount(others, "other").text);
		if (index == 0)
			fputc('\n', page->out);
		page_paragraph(page, STYLE_CAUTION, "Warning: ",
			       say("%s: %s", where.text, text_at(warning, "message")).text);
	}
}
