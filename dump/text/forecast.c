/* The answers to --what-if and --cores. */
#include "dump/text/text.h"

#include <math.h>
#include <stdlib.h>

#define PROJECTED_FINDINGS_SHOWN 3

struct phrase say_range(struct gain gain)
{
	return say("%s to %s", say_speedup(gain.low).text, say_speedup(gain.high).text);
}

void print_what_if(const struct page *page, const struct analysis *analysis,
		   const string_list *changes, struct gain gain)
{
	double wall_ns = analysis->weights.wall_ns;
	struct phrase title = say("What if");
	struct phrase change = say("no faster");

	FOR_EACH (text, changes)
		title = say("%s %s", title.text, *text);
	if (gain.speedup >= 1.005)
		change =
			say("%s faster (%s)", say_speedup(gain.speedup).text, say_range(gain).text);
	else if (gain.speedup <= 0.995)
		change = say("%s slower", say_speedup(1 / gain.speedup).text);
	page_heading(page, title.text, NULL);
	page_paragraph(page, STYLE_PLAIN, "  ",
		       say("The run would take about %s instead of %s: %s.",
			   say_time(wall_ns / gain.speedup).text, say_time(wall_ns).text,
			   change.text)
			       .text);
}

static void print_projection(const struct page *page, const struct projection *projection)
{
	struct gain gain = projection->gain;
	struct phrase note = say("about as fast as this run");

	if (fabs(gain.speedup - 1) >= SLIGHT)
		note = say("about %s as fast as this run (%s)", say_speedup(gain.speedup).text,
			   say_range(gain).text);
	page_heading(page, say("On %s", say_amount(projection->cpus, "CPU").text).text, note.text);
	if (projection->findings.count == 0)
		page_paragraph(page, STYLE_PLAIN, "  ",
			       "Nothing that was seen would limit it there.");
	for (size_t i = 0;
	     i < page_rows(page, projection->findings.count, PROJECTED_FINDINGS_SHOWN); i++) {
		const struct finding *finding = &projection->findings.items[i];

		page_paragraph(page, STYLE_PLAIN, say("  %zu. ", i + 1).text,
			       say("%s: another %s if fixed (%s)", finding->title,
				   say_speedup(finding->gain.speedup).text,
				   say_range(finding->gain).text)
				       .text);
		page_paragraph(page, STYLE_FAINT, "     Try: ", finding->hint);
	}
}

void print_projections(const struct page *page, const struct analysis *analysis,
		       const index_list *cores)
{
	char *assumptions = projection_assumptions(&analysis->run);

	FOR_EACH (cpus, cores) {
		struct projection projection = projection_make(analysis, *cpus);

		print_projection(page, &projection);
		findings_free(&projection.findings);
	}
	fputc('\n', page->out);
	page_paragraph(page, STYLE_FAINT, "", assumptions);
	free(assumptions);
}

void print_outlook(const struct page *page, const struct analysis *analysis)
{
	char *outlook = projection_outlook(analysis);

	if (outlook) {
		fputc('\n', page->out);
		page_paragraph(page, STYLE_PLAIN, "", say("%s (--cores)", outlook).text);
	}
	free(outlook);
}
