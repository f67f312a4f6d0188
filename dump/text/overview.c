/* The parts of the report that speak of the whole run. */
#include "dump/text/text.h"

#include "dump/profile/trust.h"
#include "dump/profile/utf8.h"

#include <math.h>

#define FINDINGS_SHOWN 3
#define CEILINGS_SHOWN 8
#define STUCK_THREADS_SHOWN 12
#define BAR_WIDTH 24
#define HISTOGRAM_ROWS 17

/* Of the capacity. */
#define SMALLEST_LEDGER_LINE 0.005

static struct phrase say_selection(const struct analysis *analysis)
{
	const struct view *view = analysis->view;
	double run_ns = (double)analysis->profile->run.wall_ns;
	struct phrase selection = {""};

	if (fabs(analysis_wall_ns(analysis) - run_ns) > run_ns / 100)
		selection = say(" of %s", say_time(run_ns).text);
	if (view->trigger > 0)
		selection = say("%s, before trigger %d at %s%s", selection.text, view->trigger,
				say_time((double)view->to_ns).text, view->stage < 0 ? "," : "");
	if (view->stage >= 0)
		selection = say("%s, in stage \"%s\",", selection.text,
				analysis->profile->stages.items[view->stage].name);
	return selection;
}

void print_title(const struct page *page, const struct analysis *analysis)
{
	const struct profile *profile = analysis->profile;
	struct phrase command = {""};
	double threads = 0;

	FOR_EACH (argument, &profile->run.command)
		command = say("%s%s%s", command.text, *command.text ? " " : "", *argument);
	FOR_EACH (row, &analysis->threads)
		threads += row->count;
	page_text(page, STYLE_STRONG,
		  say_within(*command.text ? command.text : profile->path, page->width).text);
	fputc('\n', page->out);
	struct phrase facts =
		say("%s%s with %s%s on %s.", say_time(analysis_wall_ns(analysis)).text,
		    say_selection(analysis).text, say_amount(threads, "thread").text,
		    analysis->view->filters_samples ? " selected" : "",
		    say_amount(analysis->cpus, "CPU").text);

	if (analysis->weights.snapshots > 0)
		facts = say("%s Parallelism: %s effective, %s nominal.", facts.text,
			    say_mean(mean_effective(&analysis->weights.run)).text,
			    say_mean(mean_nominal(&analysis->weights.run)).text);
	page_paragraph(page, STYLE_PLAIN, "", facts.text);
	page_paragraph(page, STYLE_PLAIN, "", analysis->verdict);
}

static struct phrase say_thread(const struct profile *profile, int32_t thread)
{
	return say("%s (tid %d)", profile->threads.items[thread].name,
		   profile->threads.items[thread].tid);
}

static void print_stuck_wait(const struct page *page, const struct profile *profile,
			     const struct stuck_wait *wait, bool abandoned)
{
	bool lock = object_family(profile, wait->object) == FAMILY_LOCK;
	struct phrase taken = {""};

	if (wait->taken_at >= 0)
		taken = say(", taken in %s", say_location(profile, wait->taken_at).text);
	page_paragraph(page, STYLE_PLAIN, "  ",
		       say("%s has waited %s in %s for %s,", say_thread(profile, wait->thread).text,
			   say_time(wait->stuck_ns).text,
			   say_location(profile, wait->location).text,
			   say_object(profile, wait->object).text)
			       .text);
	page_paragraph(page, STYLE_PLAIN, "    ",
		       say(lock ? "which %s %s%s." : "which only %s %s%s.",
			   say_thread(profile, wait->holder).text,
			   abandoned ? "still held when it exited"
			   : lock    ? "holds"
				     : "can end",
			   taken.text)
			       .text);
}

void print_deadlocks(const struct page *page, const struct analysis *analysis)
{
	FOR_EACH (deadlock, &analysis->deadlocks) {
		size_t shown = page_rows(page, deadlock->waits.count, STUCK_THREADS_SHOWN);

		fputc('\n', page->out);
		page_paragraph(
			page, STYLE_BAD, "",
			deadlock->abandoned
				? "Deadlock: a lock's holder has exited"
				: say("Deadlock: a cycle of %s",
				      say_amount((double)deadlock->waits.count, "thread").text)
					  .text);
		for (size_t i = 0; i < shown; i++)
			print_stuck_wait(page, analysis->profile, &deadlock->waits.items[i],
					 deadlock->abandoned);
		if (shown < deadlock->waits.count)
			page_paragraph(
				page, STYLE_FAINT, "  ",
				say("and %zu more (--top N)", deadlock->waits.count - shown).text);
	}
}

static void print_finding(const struct page *page, const struct analysis *analysis, size_t index)
{
	const struct finding *finding = &analysis->findings.items[index];
	struct phrase number = say("%zu. ", index + 1);
	struct phrase indent = say("%*s", utf8_width(number.text), "");
	struct phrase gain = finding->gain.speedup < 100
				     ? say("about %s faster if fixed (%s)",
					   say_speedup(finding->gain.speedup).text,
					   say_range(finding->gain).text)
				     : say("over 100× faster if fixed");
	int room = (int)fmin(page->width, 110) - utf8_width(number.text) -
		   utf8_width(finding->title) - utf8_width(gain.text);
	struct phrase loss = {""};

	fputc('\n', page->out);
	if (room >= 2) {
		page_text(page, STYLE_STRONG,
			  say("%s%s%*s", number.text, finding->title, room, "").text);
		page_text(page, STYLE_GOOD, gain.text);
		fputc('\n', page->out);
	} else {
		page_paragraph(page, STYLE_STRONG, number.text, finding->title);
		page_paragraph(page, STYLE_GOOD, indent.text, gain.text);
	}
	if (!finding_is_quota(finding))
		loss = say("%s of CPU time lost. ",
			   say_percent(share_of(finding->suspect->lost_ns,
						analysis->ledger.capacity_ns))
				   .text);
	page_paragraph(page, STYLE_PLAIN, indent.text,
		       say("%s%s", loss.text, finding->evidence).text);
	page_paragraph(page, STYLE_PLAIN, say("%sTry: ", indent.text).text, finding->hint);
}

void print_findings(const struct page *page, const struct analysis *analysis)
{
	size_t shown = page_rows(page, analysis->findings.count, FINDINGS_SHOWN);

	for (size_t i = 0; i < shown; i++)
		print_finding(page, analysis, i);
	if (shown < analysis->findings.count)
		page_paragraph(page, STYLE_FAINT, "   ",
			       say("and %s (--top N)",
				   say_amount((double)(analysis->findings.count - shown),
					      "smaller finding")
					   .text)
				       .text);
}

void print_ledger(const struct page *page, const struct analysis *analysis)
{
	const struct ledger *ledger = &analysis->ledger;
	struct table table = {.columns = {{"", COLUMN_TEXT},
					  {"", COLUMN_FIGURE},
					  {"", COLUMN_FIGURE},
					  {"", COLUMN_BAR},
					  {"", COLUMN_NAME}}};
	struct line {
		const char *name, *meaning;
		double time_ns;
	} lines[1 + CAUSE_COUNT] = {{"busy", "", ledger->busy_ns}};

	if (ledger->capacity_ns == 0)
		return;
	for (enum cause cause = 0; cause < CAUSE_COUNT; cause++)
		lines[1 + cause] = (struct line){cause_name(cause), cause_meaning(cause),
						 ledger->lost_ns[cause]};
	rank_by(lines + 1, CAUSE_COUNT, sizeof(*lines), offsetof(struct line, time_ns));
	for (const struct line *line = lines; line < lines + ARRAY_LENGTH(lines); line++) {
		double share = line->time_ns / ledger->capacity_ns;

		if (line == lines || share >= SMALLEST_LEDGER_LINE)
			TABLE_ROW(&table, line->name, say_time(line->time_ns).text,
				  say_percent(share).text, say_bar(share, BAR_WIDTH).text,
				  line->meaning);
	}
	page_heading(page, "Where the CPU time went",
		     say("%s available%s", say_time(ledger->capacity_ns).text,
			 analysis->view->filters_samples ? ", for all threads" : "")
			     .text);
	table_print(&table, page, 0);
}

void print_warnings(const struct page *page, const struct analysis *analysis)
{
	if (analysis->warnings.count > 0)
		fputc('\n', page->out);
	FOR_EACH (warning, &analysis->warnings)
		page_paragraph(page, STYLE_CAUTION, "Warning: ", warning->message);
}

static double share_in_range(const double *times_ns, size_t count, size_t from, size_t to,
			     double wall_ns)
{
	double sum_ns = 0;

	for (size_t i = from; i <= to && i < count; i++)
		sum_ns += times_ns[i];
	return share_of(sum_ns, wall_ns);
}

static void print_histograms(const struct page *page, const struct weights *weights)
{
	struct table table = {.columns = {{"threads", COLUMN_FIGURE},
					  {"effective", COLUMN_FIGURE},
					  {"", COLUMN_BAR},
					  {"nominal", COLUMN_FIGURE},
					  {"", COLUMN_BAR}}};
	size_t count = weights->nominal_ns.count;
	size_t step = (count + HISTOGRAM_ROWS - 1) / HISTOGRAM_ROWS;

	/* None and one keep rows of their own. */
	for (size_t from = 0, to = 0; from < count; from = to + 1) {
		to = from < 2 ? from : (size_t)fmin((double)(from + step - 1), (double)count - 1);
		double effective =
			share_in_range(weights->effective_ns.items, weights->effective_ns.count,
				       from, to, weights->wall_ns);
		double nominal = share_in_range(weights->nominal_ns.items, count, from, to,
						weights->wall_ns);

		TABLE_ROW(&table,
			  from == to ? say("%zu", from).text : say("%zu-%zu", from, to).text,
			  say_percent(effective).text, say_bar(effective, BAR_WIDTH).text,
			  say_percent(nominal).text, say_bar(nominal, BAR_WIDTH).text);
	}
	page_heading(page, "Parallelism",
		     "share of wall time; effective is busy, nominal adds spinning and ready");
	table_print(&table, page, 0);
}

void print_parallelism(const struct page *page, const struct analysis *analysis)
{
	struct table table = {.columns = {{"at most", COLUMN_FIGURE},
					  {"one at a time for", COLUMN_FIGURE},
					  {"because of", COLUMN_NAME}}};

	print_histograms(page, &analysis->weights);
	if (analysis->ceilings.count == 0)
		return;
	for (size_t i = 0; i < page_rows(page, analysis->ceilings.count, CEILINGS_SHOWN); i++) {
		const struct ceiling *ceiling = &analysis->ceilings.items[i];

		TABLE_ROW(&table, say_speedup(ceiling->speedup).text,
			  say_time(ceiling->serial_ns).text,
			  ceiling->object < 0
				  ? "serial code"
				  : say_object(analysis->profile, ceiling->object).text);
	}
	page_heading(page, "Ceilings",
		     "upper bounds on speed-up with any number of cores, not predictions");
	table_print(&table, page, analysis->ceilings.count);
}

static struct phrase say_placement(const struct sampler *sampler)
{
	struct phrase placement =
		say("%s%s", sampler->placement, sampler->cpus.count > 0 ? ", on CPU" : "");

	FOR_EACH (cpu, &sampler->cpus)
		placement = say("%s %d", placement.text, *cpu);
	return placement;
}

static struct phrase say_exactness(const struct analysis *analysis)
{
	if (!analysis->view->exact)
		return say("none: exact counts cannot be split by this selection");
	if (!profile_counts_are_whole(analysis->profile))
		return say("some are missing or merged: see the warnings");
	return say("calls, acquisitions, waits for objects and OpenMP regions are exact");
}

static struct phrase say_stacks(const struct sampler *sampler)
{
	double rooted = (double)sampler->rooted_stacks / (double)sampler->stacks;
	double most = sampler->rooted_stacks < sampler->stacks ? 0.99 : 1;

	return say("%s unwound, %s to their root", say_count((double)sampler->stacks).text,
		   say_percent(fmin(rooted, most)).text);
}

static struct phrase say_dropped(const struct profile *profile)
{
	double cut = (double)(profile->sampler.stacks - profile->sampler.rooted_stacks);
	bool has_notices = profile->losses.count > 0 || profile->warnings.count > 0;

	if (profile_dropped_nothing(profile))
		return say("nothing");
	if (cut <= 0)
		return say("see the warnings");
	return say("the outer frames of %s%s", say_amount(cut, "stack").text,
		   has_notices ? "; see also the warnings" : "");
}

static void print_fact(const struct page *page, const char *name, struct phrase fact)
{
	page_paragraph(page, STYLE_PLAIN, say("  %-12s", name).text, fact.text);
}

void print_trust(const struct page *page, const struct analysis *analysis)
{
	const struct profile *profile = analysis->profile;
	const struct sampler *sampler = &profile->sampler;
	const struct load *load = &analysis->run.load;
	double wall_ns = analysis->weights.wall_ns;

	page_heading(page, "How far to trust this", NULL);
	print_fact(page, "snapshots",
		   say("%s taken, %s used, one every %s",
		       say_count((double)sampler->snapshots).text,
		       say_count(analysis_snapshots(analysis)).text,
		       say_time(wall_ns / analysis_snapshots(analysis)).text));
	if (analysis->weights.snapshots > 0)
		print_fact(page, "error",
			   say("±%.1f points on a share of 50%%, ±%.1f on one of 5%% (95%% "
			       "confidence)",
			       100 * sampling_error(analysis, 0.5),
			       100 * sampling_error(analysis, 0.05)));
	print_fact(page, "counts", say_exactness(analysis));
	print_fact(page, "sampler",
		   say("%s; it used %s of CPU time", say_placement(sampler).text,
		       say_time((double)sampler->cpu_ns).text));
	if (sampler->stacks > 0)
		print_fact(page, "stacks", say_stacks(sampler));
	print_fact(page, "other load",
		   say("%s CPUs; the hypervisor took %s",
		       say_mean(share_of(load->other_ns, wall_ns)).text,
		       say_mean(share_of(load->steal_ns, wall_ns)).text));
	print_fact(page, "dropped", say_dropped(profile));
	print_fact(page, "machine", say("%s, %s", profile->run.host, profile->machine.model));
	print_fact(page, "not seen",
		   say("stalls on memory and false sharing (compare thread counts with --scaling), "
		       "and "
		       "busy-waits that were not declared (use --spin or qprof.h): all look busy"));
}
