/* Says what went unseen, and what limits trust in the figures. */
#include "dump/analysis/analysis.h"
#include "dump/analysis/runtimes.h"
#include "dump/analysis/words.h"
#include "dump/profile/trust.h"
#include "lib/common/intern.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#define FEW_SNAPSHOTS 50

/* Of the CPU time in question. */
#define NOTABLE_SHARE 0.1

/* Of busy time, in one module. */
#define UNNAMED_SHARE 0.05

/* About what a call costs with the hooks beyond what it costs without, for when no stack says. */
#define HOOK_NS 5.0

/* A function this short, called this often, is mostly hooks. */
#define TINY_FUNCTION_NS 100
#define HOT_CALL_SHARE 0.02
#define MOST_EXCLUDED 8

#define EXAMPLES_SHOWN 3

static void warn(struct analysis *analysis, const char *code, struct phrase message)
{
	VECTOR_PUSH(&analysis->warnings, {code, xstrdup(message.text), 1});
}

static void warn_of_ending(struct analysis *analysis)
{
	const struct run *run = &analysis->profile->run;

	if (strcmp(run->mode, "attach") == 0)
		warn(analysis, "attached",
		     say("The program was watched from outside, so nothing was counted. Waits are "
			 "estimated from snapshots, and a lock shows as held only while it is "
			 "waited for."));
	if (run->end == END_RUNNING)
		warn(analysis, "incomplete",
		     say("The program was still running when this profile was written."));
	else if (run->end == END_SIGNAL && run->status > 0)
		warn(analysis, "incomplete",
		     say("The program was ended by signal %d (%s); the profile is whole up to "
			 "then.",
			 run->status, strsignal(run->status)));
	else if (run->end == END_DIED || run->end == END_SIGNAL)
		warn(analysis, "incomplete",
		     say("The program crashed or was killed; the profile is whole up to then."));
}

static void warn_of_few_snapshots(struct analysis *analysis)
{
	const struct profile *profile = analysis->profile;
	double paused_ns = 0;

	FOR_EACH (snapshot, &profile->snapshots)
		if (snapshot->stage == STAGE_PAUSED)
			paused_ns += (double)snapshot->duration_ns;
	if (analysis->weights.snapshots >= FEW_SNAPSHOTS)
		return;
	if (paused_ns > (double)profile->run.wall_ns / 2)
		warn(analysis, "too_short",
		     say("Recording was paused for %s of the run's %s; resume it with qprof start "
			 "or qprof_resume().",
			 say_time(paused_ns).text, say_time((double)profile->run.wall_ns).text));
	else
		warn(analysis, "too_short",
		     say("The %s lasted %s and has only %s, too few to trust. %s times, "
			 "profile a longer run.",
			 analysis->view->whole_run ? "run" : "selection",
			 say_time(analysis->view->whole_run ? (double)profile->run.wall_ns
							    : analysis->weights.wall_ns)
				 .text,
			 say_amount(analysis_snapshots(analysis), "snapshot").text,
			 profile_counts_are_whole(profile) ? "Counts are exact; for" : "For"));
}

static void warn_of_load(struct analysis *analysis)
{
	const struct ledger *ledger = &analysis->ledger;
	double other = share_of(analysis->run.load.other_ns,
				analysis->weights.wall_ns *
					(double)analysis->profile->machine.allowed.count);
	double steal = share_of(ledger->lost_ns[CAUSE_STEAL], ledger->capacity_ns);

	if (other > NOTABLE_SHARE && analysis->weights.snapshots >= FEW_SNAPSHOTS)
		warn(analysis, "other_load",
		     say("Other processes used %s of the CPUs, so predicted gains are unreliable.",
			 say_percent(other).text));
	if (steal > NOTABLE_SHARE)
		warn(analysis, "steal",
		     say("The hypervisor took %s of the CPU time, so predicted gains are "
			 "unreliable.",
			 say_percent(steal).text));
}

/* gcc matches parts of names, so the last identifier will do, and it needs no quoting. */
static struct phrase last_identifier(const char *name)
{
	const char *end = name + strcspn(name, "<( ");
	const char *start = end;

	while (start > name && (isalnum((unsigned char)start[-1]) || start[-1] == '_'))
		start--;
	return say("%.*s", (int)(end - start), start);
}

static struct phrase say_exclusions(const struct analysis *analysis, double calls)
{
	struct phrase names = {""};
	bool headers = false;
	int listed = 0;

	FOR_EACH (row, &analysis->functions) {
		if (!(row->calls > HOT_CALL_SHARE * calls) ||
		    row->self.state_ns[STATE_BUSY] > TINY_FUNCTION_NS * row->calls)
			continue;
		struct phrase name =
			last_identifier(function_name(analysis->profile, row->function));

		if (!function_is_programs(analysis->profile, row->function))
			headers = true;
		else if (*name.text && listed++ < MOST_EXCLUDED)
			names = say("%s%s%s", names.text,
				    *names.text ? ","
						: " -finstrument-functions-exclude-function-list=",
				    name.text);
	}
	return say("%s%s", names.text,
		   headers || !*names.text
			   ? " -finstrument-functions-exclude-file-list=/usr/include,/usr/lib"
			   : "");
}

static void warn_of_hooks(struct analysis *analysis)
{
	const struct ledger *ledger = &analysis->ledger;
	double calls = 0;

	FOR_EACH (row, &analysis->functions)
		calls += row->calls > 0 ? row->calls : 0;
	double share = fmin(0.9, share_of(fmax(analysis->run.hooks_ns, calls * HOOK_NS),
					  ledger->busy_ns + analysis->run.hooks_ns));

	if (share < NOTABLE_SHARE || analysis->weights.snapshots < FEW_SNAPSHOTS)
		return;
	if (calls * HOOK_NS < analysis->run.hooks_ns / 10) {
		warn(analysis, "wrapper_overhead",
		     say("qprof's wrappers took about %s of the busy time.",
			 say_percent(share).text));
		return;
	}
	VECTOR_PUSH(&analysis->warnings,
		    {"hook_overhead",
		     xasprintf("The function hooks took about %s of the busy time, which inflates "
			       "small functions. With gcc, add%s ; with "
			       "clang, use -finstrument-functions-after-inlining; or use qprof "
			       "record on a plain build.",
			       say_percent(share).text, say_exclusions(analysis, calls).text),
		     1});
}

static void warn_of_cut_stacks(struct analysis *analysis)
{
	const struct sampler *sampler = &analysis->profile->sampler;
	double cut = share_of((double)(sampler->stacks - sampler->rooted_stacks),
			      (double)sampler->stacks);

	if (cut > NOTABLE_SHARE && sampler->stacks >= FEW_SNAPSHOTS)
		warn(analysis, "cut_stacks",
		     say("%s of the call stacks could not be followed to their root, so callers' "
			 "totals are too low.",
			 say_percent(cut).text));
}

static void warn_of_missing_symbols(struct analysis *analysis)
{
	const struct profile *profile = analysis->profile;
	double *unnamed_ns = xcalloc(profile->modules.count, sizeof(*unnamed_ns));
	struct phrase modules = {""};
	double busy_ns = 0;

	FOR_EACH (row, &analysis->functions) {
		const struct function *function =
			row->function < 0 ? NULL : &profile->functions.items[row->function];

		busy_ns += row->self.state_ns[STATE_BUSY];
		if (function && function->module >= 0 && !has_symbol(function->name))
			unnamed_ns[function->module] += row->self.state_ns[STATE_BUSY];
	}
	for (size_t i = 0; i < profile->modules.count; i++)
		if (unnamed_ns[i] > UNNAMED_SHARE * busy_ns)
			modules = say("%s%s%s", modules.text, *modules.text ? ", " : "",
				      basename(profile->modules.items[i].path));
	free(unnamed_ns);
	if (*modules.text)
		warn(analysis, "no_symbols",
		     say("Functions of %s have no symbols, so they are named by address. Build "
			 "with "
			 "-g and do not strip, or install the package's debug symbols (on Debian, "
			 "its -dbgsym), and profile again.",
			 modules.text));
}

static void append(struct warning *warning, const char *separator, const char *text)
{
	char *longer = xasprintf("%s%s%s", warning->message, separator, text);

	free(warning->message);
	warning->message = longer;
}

/* The recording's notices of one kind become one warning, with the first few as examples. */
static void pass_on(struct analysis *analysis, const notice_list *notices)
{
	struct kind {
		int64_t notices;
		bool is_counted;
	};
	struct intern kinds = INTERN_WITH(struct kind);
	size_t first = analysis->warnings.count;

	FOR_EACH (notice, notices) {
		int32_t id = intern_string(&kinds, notice->code);
		struct kind *kind = intern_value(&kinds, id);

		if (kind->notices++ == 0)
			VECTOR_PUSH(&analysis->warnings, {notice->code, xstrdup(""), 0});

		struct warning *warning = &analysis->warnings.items[first + id];

		if (kind->notices <= EXAMPLES_SHOWN)
			append(warning, *warning->message ? " " : "", notice->message);
		if (__builtin_add_overflow(warning->count, notice->count ?: 1, &warning->count))
			warning->count = INT64_MAX;
		kind->is_counted |= notice->count > 0;
	}
	for (int32_t id = 0; id < (int32_t)kinds.count; id++) {
		const struct kind *kind = intern_value(&kinds, id);
		struct warning *warning = &analysis->warnings.items[first + id];
		struct word count = say_count((double)warning->count);

		if (kind->is_counted)
			append(warning, " ", say("(%s)", count.text).text);
		else if (kind->notices > EXAMPLES_SHOWN)
			append(warning, " ",
			       say("There are %s like these in all.", count.text).text);
	}
	intern_clear(&kinds);
}

void warnings_collect(struct analysis *analysis)
{
	warn_of_few_snapshots(analysis);
	warn_of_ending(analysis);
	pass_on(analysis, &analysis->profile->warnings);
	warn_of_load(analysis);
	warn_of_hooks(analysis);
	warn_of_runtimes(analysis);
	warn_of_cut_stacks(analysis);
	warn_of_missing_symbols(analysis);
	pass_on(analysis, &analysis->profile->losses);
}
