/*
 * Chrome's trace events, for Perfetto: each thread's stacks as nested slices, an arrow to each wait
 * from the thread that ended it, tracks for the CPUs and the stages, and the parallelism.
 *
 * A profile stores each stack once, and a trace every time, so it can be a thousand times as large.
 * A first pass therefore ranks the slices, and the second writes the best that fit.
 */
#include "dump/analysis/words.h"
#include "dump/export/export.h"
#include "dump/export/nodes.h"

#include <inttypes.h>
#include <jansson.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Above every id that Linux gives out. */
#define FIRST_SPARE_ID (1 << 22)
#define OVERVIEW_PID FIRST_SPARE_ID
#define FIRST_CPU_TID (OVERVIEW_PID + 1)
#define FIRST_SPARE_TID (FIRST_CPU_TID + PROFILE_MAX_CPUS)

#define MAX_SLICE_BYTES 24e6
/* Of a slice's event, apart from its name; and of an arrow's two. */
#define SLICE_BYTES 100
#define ARROW_BYTES 200

/* A rank is the logarithm of a slice's length, in steps of this share of a doubling. */
#define RANKS_PER_DOUBLING 32
#define RANK_COUNT (80 * RANKS_PER_DOUBLING)
/* A slice that says what ran, or what was awaited, outranks a mere caller this much longer. */
#define INNERMOST_DOUBLINGS 6

struct slice {
	int32_t shown; /* a node, or what the track shows */
	const char *name;
	size_t number;
	size_t kept; /* its place among those, if it is written */
	int64_t start_ns;
	bool is_innermost, has_arrow;
};

struct kept_slice {
	const struct track *track;
	const char *name, *category;
	int64_t start_ns, length_ns;
};

/* What the first pass learns. */
struct plan {
	VECTOR(uint16_t) ranks; /* of each slice, in the order in which they begin */
	double bytes[RANK_COUNT];
	int least_rank; /* that is written */
};

struct track {
	int32_t pid, tid;
	int32_t shown;   /* an activity; a thread for a CPU; a stage; or none */
	size_t snapshot; /* in which it was last seen */
	VECTOR(struct slice) open;
	/* The last moment at which another thread was seen to hold up the current wait. */
	const struct track *cause;
	int64_t cause_ns;
};

struct trace {
	FILE *out;
	const struct profile *profile;
	struct cursor cursor;
	struct nodes nodes;
	struct track *threads, *cpus, stages;
	VECTOR(struct track *) live; /* those that show something */
	int32_t effective, nominal;
	int64_t flows;
	struct plan *plan;
	size_t slices; /* begun so far */
	VECTOR(struct kept_slice) kept;
};

static void begin_event(struct trace *trace, char phase, const struct track *track, int64_t at_ns)
{
	fprintf(trace->out, ",\n{\"ph\":\"%c\",\"pid\":%d,\"tid\":%d,\"ts\":%" PRId64 ".%03d",
		phase, track->pid, track->tid, at_ns / 1000, (int)(at_ns % 1000));
}

static void write_field(struct trace *trace, const char *before, const char *text,
			const char *after)
{
	json_t *string = json_string(text);

	fputs(before, trace->out);
	json_dumpf(string, trace->out, JSON_ENCODE_ANY);
	fputs(after, trace->out);
	json_decref(string);
}

static void write_name(struct trace *trace, const struct track *track, const char *what,
		       const char *name)
{
	begin_event(trace, 'M', track, 0);
	fprintf(trace->out, ",\"name\":\"%s_name\"", what);
	write_field(trace, ",\"args\":{\"name\":", name, "}}");
}

static bool is_written(const struct trace *trace, const struct slice *slice)
{
	return trace->plan->ranks.items[slice->number] >= trace->plan->least_rank;
}

static struct slice *innermost_slice(const struct track *track)
{
	return &track->open.items[track->open.count - 1];
}

static void begin_slice(struct trace *trace, struct track *track, const char *category,
			struct slice slice)
{
	slice.kept = trace->kept.count;
	slice.number = trace->slices++;
	slice.start_ns = trace->cursor.start_ns;
	if (slice.number == trace->plan->ranks.count)
		VECTOR_PUSH(&trace->plan->ranks, 0);
	VECTOR_PUSH(&track->open, slice);
	if (is_written(trace, &slice))
		VECTOR_PUSH(&trace->kept, {track, slice.name, category, slice.start_ns, 0});
}

/* Each ends a nanosecond before its caller, so that no viewer's rounding lets it stick out. */
static void end_slice(struct trace *trace, struct track *track, int64_t at_ns)
{
	const struct slice *slice = &track->open.items[--track->open.count];
	double doublings = log2(fmax(1, (double)(at_ns - slice->start_ns))) +
			   (slice->is_innermost ? INNERMOST_DOUBLINGS : 0);
	uint16_t rank = (uint16_t)(doublings * RANKS_PER_DOUBLING);

	trace->plan->ranks.items[slice->number] = rank;
	trace->plan->bytes[rank] +=
		SLICE_BYTES + (double)strlen(slice->name) + (slice->has_arrow ? ARROW_BYTES : 0);
	at_ns -= (int64_t)track->open.count;
	if (is_written(trace, slice) && at_ns > slice->start_ns)
		trace->kept.items[slice->kept].length_ns = at_ns - slice->start_ns;
}

/* Each end of an arrow must lie inside a slice. */
static void write_flow(struct trace *trace, struct track *waiter, int64_t end_ns)
{
	static const char format[] = ",\"cat\":\"wait\",\"name\":\"ends\",\"id\":%" PRId64 "%s}";

	trace->flows++;
	begin_event(trace, 's', waiter->cause, waiter->cause_ns);
	fprintf(trace->out, format, trace->flows, "");
	begin_event(trace, 'f', waiter, end_ns - 1);
	fprintf(trace->out, format, trace->flows, ",\"bp\":\"e\"");
}

/*
 * Closes all but the outermost `kept` slices, just before `next_ns`: speedscope takes an end and a
 * beginning with one name and time for an empty slice.
 */
static void unwind(struct trace *trace, struct track *track, size_t kept, int64_t next_ns)
{
	int64_t at_ns = next_ns - 1;

	if (kept >= track->open.count)
		return;
	if (track->cause && is_written(trace, innermost_slice(track)))
		write_flow(trace, track, at_ns - (int64_t)track->open.count);
	track->cause = NULL;
	while (track->open.count > kept)
		end_slice(trace, track, at_ns);
}

/* Notes that the track shows something in this snapshot. Is that a change? */
static bool track_show(struct trace *trace, struct track *track, int32_t shown)
{
	bool changed = track->shown != shown;

	if (track->shown == PROFILE_NONE)
		VECTOR_PUSH(&trace->live, track);
	track->shown = shown;
	track->snapshot = trace->cursor.next_snapshot;
	return changed;
}

static void show_one_slice(struct trace *trace, struct track *track, int32_t shown,
			   const char *category, const char *name)
{
	if (!track_show(trace, track, shown))
		return;
	unwind(trace, track, 0, trace->cursor.start_ns);
	begin_slice(trace, track, category, (struct slice){shown, name, .is_innermost = true});
}

static const char *node_category(const struct nodes *nodes, size_t depth)
{
	static const char *const names[] = {
		[FRAME_CODE] = "function", [FRAME_HELD] = "held", [FRAME_THREAD] = "thread"};

	return depth < nodes->stack.frames.count ? names[nodes->stack.frames.items[depth].kind]
						 : "wait";
}

static void show_stack(struct trace *trace, struct track *track, int32_t activity)
{
	struct nodes *nodes = &trace->nodes;
	size_t kept = 0;

	if (!track_show(trace, track, activity))
		return;
	nodes_visit(nodes, activity);
	size_t first = nodes->stack.first_own;

	while (kept < track->open.count && first + kept < nodes->path.count &&
	       track->open.items[kept].shown == nodes->path.items[first + kept])
		kept++;
	unwind(trace, track, kept, trace->cursor.start_ns);
	for (size_t depth = first + kept; depth < nodes->path.count; depth++) {
		int32_t node = nodes->path.items[depth];

		begin_slice(trace, track, node_category(nodes, depth),
			    (struct slice){node, .name = nodes->labels.items[node]});
	}
	innermost_slice(track)->is_innermost = true;
	if (node_is_wait(nodes, innermost_slice(track)->shown) && track->open.count > 1)
		innermost_slice(track)[-1].is_innermost = true;
}

static void note_cause(struct trace *trace, const struct sample *waiter)
{
	const struct cursor *cursor = &trace->cursor;

	if (waiter->awaited < 0 || activity_runs(cursor_activity(cursor, waiter)))
		return;
	FOR_EACH (thread, &trace->profile->thread_sets.items[waiter->awaited]) {
		const struct sample *cause = cursor_find(cursor, *thread);

		if (cause && cause != waiter && view_selects(cursor->view, cause)) {
			const struct track *track = &trace->threads[*thread];

			innermost_slice(&trace->threads[waiter->thread])->has_arrow = true;
			if (!is_written(trace, &track->open.items[0]))
				return;
			trace->threads[waiter->thread].cause = track;
			trace->threads[waiter->thread].cause_ns =
				cursor->start_ns + (cursor->end_ns - cursor->start_ns) / 2;
			return;
		}
	}
}

static void show_sample(struct trace *trace, const struct sample *sample)
{
	show_stack(trace, &trace->threads[sample->thread], sample->activity);
	if (sample->cpu < 0 || !activity_has_cpu(cursor_activity(&trace->cursor, sample)))
		return;
	struct track *cpu = &trace->cpus[sample->cpu];

	if (!cpu->tid) {
		char *name = xasprintf("CPU %d", sample->cpu);

		*cpu = (struct track){OVERVIEW_PID, FIRST_CPU_TID + sample->cpu,
				      .shown = PROFILE_NONE};
		write_name(trace, cpu, "thread", name);
		free(name);
	}
	show_one_slice(trace, cpu, sample->thread, "cpu",
		       trace->profile->threads.items[sample->thread].name);
}

/* Empties the tracks that were not seen in this snapshot. */
static void end_tracks(struct trace *trace, size_t snapshot, int64_t at_ns)
{
	size_t kept = 0;

	FOR_EACH (track, &trace->live) {
		if ((*track)->snapshot == snapshot) {
			trace->live.items[kept++] = *track;
		} else {
			unwind(trace, *track, 0, at_ns);
			(*track)->shown = PROFILE_NONE;
		}
	}
	trace->live.count = kept;
}

static void show_parallelism(struct trace *trace, int32_t effective, int32_t nominal, int64_t at_ns)
{
	if (effective == trace->effective && nominal == trace->nominal)
		return;
	trace->effective = effective;
	trace->nominal = nominal;
	begin_event(trace, 'C', &trace->stages, at_ns);
	fprintf(trace->out, ",\"name\":\"parallelism\",\"args\":{\"effective\":%d,\"nominal\":%d}}",
		effective, nominal);
}

/* For the end, and for time that was paused or is not selected. */
static void show_gap(struct trace *trace, int64_t at_ns)
{
	end_tracks(trace, 0, at_ns);
	show_parallelism(trace, 0, 0, at_ns);
}

static void show_snapshots(struct trace *trace)
{
	struct cursor *cursor = &trace->cursor;
	int64_t end_ns = 0;

	while (cursor_next(cursor)) {
		const char *stage = trace->profile->stages.items[cursor->stage].name;

		if (cursor->start_ns > end_ns)
			show_gap(trace, end_ns);
		end_ns = cursor->end_ns;
		show_parallelism(trace, cursor->counts[STATE_BUSY], cursor_nominal(cursor),
				 cursor->start_ns);
		if (*stage)
			show_one_slice(trace, &trace->stages, cursor->stage, "stage", stage);
		FOR_EACH (sample, &cursor->samples)
			if (view_selects(cursor->view, sample))
				show_sample(trace, sample);
		FOR_EACH (sample, &cursor->samples)
			if (view_selects(cursor->view, sample))
				note_cause(trace, sample);
		end_tracks(trace, cursor->next_snapshot, cursor->start_ns);
	}
	show_gap(trace, end_ns);
}

static void show_triggers(struct trace *trace)
{
	const struct view *view = trace->cursor.view;

	FOR_EACH (moment_ns, &trace->profile->triggers) {
		if (*moment_ns < view->from_ns || *moment_ns > view->to_ns)
			continue;
		begin_event(trace, 'i', &trace->stages, *moment_ns);
		fprintf(trace->out, ",\"s\":\"g\",\"name\":\"trigger %td\"}",
			moment_ns - trace->profile->triggers.items + 1);
	}
}

/* Linux uses an id again, but a track must have its own. */
static void name_threads(struct trace *trace)
{
	const struct profile *profile = trace->profile;
	struct intern tids = {0};

	for (int32_t i = 0; i < (int32_t)profile->threads.count; i++) {
		const struct thread *thread = &profile->threads.items[i];
		struct track *track = &trace->threads[i];
		bool unique;

		intern_add(&tids, &thread->tid, sizeof(thread->tid), &unique);
		*track = (struct track){1, thread->tid, .shown = PROFILE_NONE};
		if (!unique || thread->tid <= 0 || thread->tid >= FIRST_SPARE_ID)
			track->tid = FIRST_SPARE_TID + i;
		if (!trace->cursor.view->threads[i])
			continue;
		if (thread->process >= 0) {
			track->pid = profile->processes.items[thread->process].pid;
			write_name(trace, track, "process",
				   profile->processes.items[thread->process].name);
		}
		write_name(trace, track, "thread", thread->name);
	}
	intern_clear(&tids);
}

/* Callers come before their callees. DevTools cannot match separate ends across threads. */
static void write_slices(struct trace *trace)
{
	FOR_EACH (slice, &trace->kept) {
		begin_event(trace, 'X', slice->track, slice->start_ns);
		fprintf(trace->out, ",\"dur\":%" PRId64 ".%03d,\"cat\":\"%s\"",
			slice->length_ns / 1000, (int)(slice->length_ns % 1000), slice->category);
		write_field(trace, ",\"name\":", slice->name, "}");
	}
}

static void free_tracks(struct track *tracks, size_t count)
{
	for (size_t i = 0; i < count; i++)
		free(tracks[i].open.items);
	free(tracks);
}

static void write_pass(FILE *out, const struct view *view, struct plan *plan)
{
	const struct profile *profile = view->profile;
	struct trace trace = {
		.out = out,
		.plan = plan,
		.profile = profile,
		.threads = xcalloc(profile->threads.count, sizeof(struct track)),
		.cpus = xcalloc(PROFILE_MAX_CPUS, sizeof(struct track)),
		.stages = {OVERVIEW_PID, OVERVIEW_PID, .shown = PROFILE_NONE},
	};

	cursor_open(&trace.cursor, view);
	nodes_open(&trace.nodes, profile);
	fprintf(out,
		"{\"displayTimeUnit\":\"ms\",\"traceEvents\":[\n"
		"{\"ph\":\"M\",\"pid\":%d,\"name\":\"process_name\","
		"\"args\":{\"name\":\"CPUs and stages\"}}",
		OVERVIEW_PID);
	write_name(&trace, &trace.stages, "thread", "stages");
	name_threads(&trace);
	show_snapshots(&trace);
	write_slices(&trace);
	show_triggers(&trace);
	fputs("\n]}\n", out);

	cursor_close(&trace.cursor);
	nodes_close(&trace.nodes);
	free_tracks(trace.threads, profile->threads.count);
	free_tracks(trace.cpus, PROFILE_MAX_CPUS);
	free(trace.stages.open.items);
	free(trace.live.items);
	free(trace.kept.items);
}

/* Returns how many slices that leaves out. */
static size_t choose_least_rank(struct plan *plan)
{
	double bytes = 0;
	size_t left_out = 0;

	while (plan->least_rank > 0 &&
	       (bytes += plan->bytes[plan->least_rank - 1]) <= MAX_SLICE_BYTES)
		plan->least_rank--;
	FOR_EACH (rank, &plan->ranks)
		left_out += *rank < plan->least_rank;
	return left_out;
}

bool trace_write(FILE *out, const struct analysis *analysis, const struct options *options,
		 struct problem *problem)
{
	/* With no function to write, it discards. */
	FILE *nowhere = fopencookie(NULL, "w", (cookie_io_functions_t){0});
	struct plan plan = {.least_rank = RANK_COUNT};

	(void)options;
	if (!nowhere)
		return problem_set(problem, "out of memory");
	write_pass(nowhere, analysis->view, &plan);
	fclose(nowhere);
	size_t left_out = choose_least_rank(&plan);

	if (left_out > 0)
		fprintf(stderr,
			"qprof-dump: to keep the trace small, it leaves out %s of %s slices: the "
			"shortest, and callers first; --from and --to give a part in full\n",
			say_count((double)left_out).text, say_count((double)plan.ranks.count).text);
	write_pass(out, analysis->view, &plan);
	free(plan.ranks.items);
	return true;
}
