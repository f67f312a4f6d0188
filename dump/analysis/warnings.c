/* Says what went unseen, and what limits trust in the figures. */
#include "dump/analysis/analysis.h"
#include "dump/analysis/exclusions.h"
#include "dump/analysis/runtimes.h"
#include "dump/analysis/words.h"
#include "dump/profile/trust.h"
#include "lib/common/intern.h"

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
/* The same for a call that -pg counts. */
#define ENTRY_NS 1.5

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

static void warn_of_hooks(struct analysis *analysis)
{
	const struct ledger *ledger = &analysis->ledger;
	double hooked_calls = 0;
	double calls_ns = 0;

	FOR_EACH (row, &analysis->functions) {
		if (!(row->calls > 0))
			continue;
		bool is_hooked = !analysis->profile->functions.items[row->function].has_no_hooks;

		hooked_calls += is_hooked ? row->calls : 0;
		calls_ns += row->calls * (is_hooked ? HOOK_NS : ENTRY_NS);
	}
	double share = fmin(0.9, share_of(fmax(analysis->run.hooks_ns, calls_ns),
					  ledger->busy_ns + analysis->run.hooks_ns));

	if (share < NOTABLE_SHARE || analysis->weights.snapshots < FEW_SNAPSHOTS)
		return;
	if (calls_ns < analysis->run.hooks_ns / 10) {
		warn(analysis, "wrapper_overhead",
		     say("qprof's wrappers took about %s of the busy time.",
			 say_percent(share).text));
		return;
	}
	if (hooked_calls == 0) {
		warn(analysis, "hook_overhead",
		     say("Counting calls took about %s of the busy time. Let the compiler inline "
			 "the functions that are called most, or use qprof record on a plain "
			 "build.",
			 say_percent(share).text));
		return;
	}

	char *exclusions = exclusion_flags(analysis, hooked_calls);

	VECTOR_PUSH(
		&analysis->warnings,
		{"hook_overhead",
		 xasprintf("The function hooks took about %s of the busy time, which inflates "
			   "small functions. Count only the calls that are left after inlining: in "
			   "place of -finstrument-functions, use " QPROF_GCC_COUNTING_FLAGS
			   " with gcc, or -finstrument-functions-after-inlining with clang. "
			   "pkg-config has them as qprof-gcc and qprof-clang.%s%s%s Or use qprof "
			   "record on a plain build.",
			   say_percent(share).text, *exclusions ? " Or add" : "", exclusions,
			   *exclusions ? " with gcc, to leave out the tiny functions." : ""),
		 1});
	free(exclusions);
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

		if (kind->is_counted) {
			char *counted = xasprintf("%s %s.", count.text, warning->message);

			free(warning->message);
			warning->message = counted;
		} else if (kind->notices > EXAMPLES_SHOWN) {
			append(warning, " ",
			       say("There are %s like these in all.", count.text).text);
		}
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
