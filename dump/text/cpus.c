/* What each CPU did, and how the threads moved between them. */
#include "dump/drill/timeline.h"
#include "dump/profile/utf8.h"
#include "dump/text/text.h"

#include <math.h>
#include <stdlib.h>

#define CPUS_SHOWN 64
#define THREADS_SHOWN 26
#define WIDEST_STRIP 100
#define STRIP_MARGIN 8

/* The threads of the first rows have a letter each. */
#define LETTERS 26

static const struct {
	const char *words;
	char mark;
} uses[] = {
#define USE_ROW(enumerator, name, words, mark) {words, mark},
	CPU_USES(USE_ROW)
#undef USE_ROW
};

static struct word say_index(int32_t index)
{
	return say_number(index < 0 ? NAN : index);
}

static void print_totals(const struct page *page, const struct timeline *timeline, size_t shown)
{
	struct table table = {.columns = {{"cpu", COLUMN_FIGURE},
					  [1 + USE_LEFT_OUT] = {"core", COLUMN_OPTIONAL},
					  {"package", COLUMN_OPTIONAL},
					  {"numa", COLUMN_OPTIONAL}}};

	for (int use = 0; use < USE_LEFT_OUT; use++)
		table.columns[1 + use] = (struct column){
			uses[use].words, use == USE_PROGRAM ? COLUMN_FIGURE : COLUMN_OPTIONAL};
	for (size_t i = 0; i < shown; i++) {
		const struct cpu_timeline *line = &timeline->cpus.items[i];
		double whole_ns =
			(double)(timeline->to_ns - timeline->from_ns) - line->use_ns[USE_LEFT_OUT];
		struct word words[TABLE_MAX_COLUMNS] = {
			say_index(line->cpu.id), [1 + USE_LEFT_OUT] = say_index(line->cpu.core),
			say_index(line->cpu.package), say_index(line->cpu.numa)};
		const char *cells[TABLE_MAX_COLUMNS];

		for (int use = 0; use < USE_LEFT_OUT; use++)
			words[1 + use] = say_any_share(line->use_ns[use], whole_ns);
		for (int column = 0; column < TABLE_MAX_COLUMNS; column++)
			cells[column] = words[column].text;
		table_add_row(&table, cells);
	}
	page_heading(page, "CPUs", "shares of each one's time; others are other processes");
	table_print(&table, page, timeline->cpus.count);
}

/* The mark of whatever had most of the time. `span` is the first that may reach into it. */
static char mark_between(const struct span *span, const struct span *end, const char *letters,
			 double from_ns, double to_ns)
{
	double use_ns[USE_COUNT] = {0};
	double letter_ns[1 + LETTERS] = {0};
	int most = 0;
	int letter = 0;

	for (; span < end && (double)span->start_ns < to_ns; span++) {
		double overlap_ns =
			fmin(to_ns, (double)span->end_ns) - fmax(from_ns, (double)span->start_ns);

		for (int use = 0; use < USE_COUNT; use++)
			use_ns[use] += overlap_ns * span->shares[use];
		if (span->thread >= 0)
			letter_ns[(int)letters[span->thread]] += overlap_ns;
	}
	for (int use = 0; use < USE_COUNT; use++)
		most = use_ns[use] > use_ns[most] ? use : most;
	for (int i = 0; i <= LETTERS; i++)
		letter = letter_ns[i] > letter_ns[letter] ? i : letter;
	return most == USE_PROGRAM && letter > 0 ? (char)('A' + letter - 1) : uses[most].mark;
}

static void print_strips(const struct page *page, const struct timeline *timeline, size_t shown,
			 const char *letters)
{
	int width = (int)fmin(WIDEST_STRIP, page->width - STRIP_MARGIN);
	double step_ns = (double)(timeline->to_ns - timeline->from_ns) / width;
	struct word start = say_time((double)timeline->from_ns);
	struct word end = say_time((double)timeline->to_ns);
	struct phrase legend = say("A-Z a thread");
	bool seen[128] = {0};

	page_heading(page, "Timeline",
		     say("what had most of each %s", say_time(step_ns).text).text);
	for (size_t i = 0; i < shown; i++) {
		const struct cpu_timeline *line = &timeline->cpus.items[i];
		const struct span *span = line->spans.items;
		const struct span *stop = span + line->spans.count;

		fprintf(page->out, "%*d  ", STRIP_MARGIN - 3, line->cpu.id);
		for (int column = 0; column < width; column++) {
			double from_ns = (double)timeline->from_ns + column * step_ns;

			while (span < stop && (double)span->end_ns <= from_ns)
				span++;
			char mark = mark_between(span, stop, letters, from_ns, from_ns + step_ns);

			seen[(int)mark] = true;
			fputc(mark, page->out);
		}
		fputc('\n', page->out);
	}
	page_text(page, STYLE_FAINT,
		  say("%*s%s%*s%s", STRIP_MARGIN - 1, "", start.text,
		      width - utf8_width(start.text) - utf8_width(end.text), "", end.text)
			  .text);
	fputc('\n', page->out);
	for (int use = 0; use < USE_COUNT; use++)
		if (seen[(int)uses[use].mark])
			legend = say("%s   %c %s", legend.text, uses[use].mark,
				     use == USE_PROGRAM ? "another thread" : uses[use].words);
	page_paragraph(page, STYLE_FAINT, "  ", legend.text);
}

static void print_moves(const struct page *page, const struct analysis *analysis)
{
	bool known = analysis->view->whole_run;
	struct table table = {.columns = {{"", COLUMN_TEXT},
					  {"tid", COLUMN_FIGURE},
					  {"busy", COLUMN_FIGURE},
					  {"yielded", COLUMN_OPTIONAL},
					  {"preempted", COLUMN_OPTIONAL},
					  {"migrations", COLUMN_OPTIONAL},
					  {"thread", COLUMN_NAME}}};

	for (size_t i = 0; i < page_rows(page, analysis->threads.count, THREADS_SHOWN); i++) {
		const struct thread_row *row = &analysis->threads.items[i];
		const struct thread *thread = &analysis->profile->threads.items[row->thread];

		TABLE_ROW(&table, say("%c", i < LETTERS ? (char)('A' + i) : '*').text,
			  say("%d", thread->tid).text, say_time(row->state_ns[STATE_BUSY]).text,
			  say_count(known ? (double)thread->voluntary_switches : NAN).text,
			  say_count(known ? (double)thread->forced_switches : NAN).text,
			  say_count(known ? (double)thread->migrations : NAN).text, row->name);
	}
	page_heading(page, "Context switches",
		     known ? "and the changes of CPU from one snapshot to the next"
			   : "they and the migrations are known for the whole run only");
	table_print(&table, page, analysis->threads.count);
}

void print_cpus(const struct page *page, const struct inquiry *inquiry)
{
	const struct analysis *analysis = inquiry->analysis;
	struct timeline timeline = timeline_build(analysis->view);
	size_t shown = page_rows(page, timeline.cpus.count, CPUS_SHOWN);
	char *letters = xcalloc(analysis->profile->threads.count, 1);

	for (size_t i = 0; i < analysis->threads.count && i < LETTERS; i++)
		letters[analysis->threads.items[i].thread] = (char)(i + 1);
	print_totals(page, &timeline, shown);
	if (analysis->weights.snapshots > 0) {
		print_strips(page, &timeline, shown, letters);
		page_paragraph(page, STYLE_FAINT, "  ",
			       say("Threads were sampled every %s. %s",
				   say_time(analysis->weights.wall_ns /
					    (double)analysis->weights.snapshots)
					   .text,
				   isnan(timeline.interval_ns)
					   ? "The kernel gave no totals for the rest."
					   : say("The rest are the kernel's totals for every %s, "
						 "in steps of "
						 "10 ms and in no order.",
						 say_time(timeline.interval_ns).text)
						     .text)
				       .text);
	}
	print_moves(page, analysis);
	free(letters);
	timeline_free(&timeline);
}
