/*
 * Chrome's trace events, for Perfetto: each thread's stacks as nested slices, an arrow to each wait
 * from the thread that ended it, tracks for the CPUs and the stages, and the parallelism.
 */
#include "dump/export/export.h"
#include "dump/export/nodes.h"

#include <inttypes.h>
#include <jansson.h>
#include <stdlib.h>

/* Above every id that Linux gives out. */
#define FIRST_SPARE_ID (1 << 22)
#define OVERVIEW_PID FIRST_SPARE_ID
#define FIRST_CPU_TID (OVERVIEW_PID + 1)
#define FIRST_SPARE_TID (FIRST_CPU_TID + PROFILE_MAX_CPUS)

struct slice {
	int32_t shown; /* a node, or what the track shows */
	const char *name;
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

static void begin_slice(struct trace *trace, struct track *track, const char *category,
			struct slice slice)
{
	VECTOR_PUSH(&track->open, slice);
	begin_event(trace, 'B', track, trace->cursor.start_ns);
	fprintf(trace->out, ",\"cat\":\"%s\"", category);
	write_field(trace, ",\"name\":", slice.name, "}");
}

/* Perfetto needs no name here, but speedscope does. */
static void end_slice(struct trace *trace, struct track *track, int64_t at_ns)
{
	begin_event(trace, 'E', track, at_ns);
	write_field(trace, ",\"name\":", track->open.items[--track->open.count].name, "}");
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
	waiter->cause = NULL;
}

/*
 * Closes all but the outermost `kept` slices, just before `next_ns`: speedscope takes an end and a
 * beginning with one name and time for an empty slice.
 */
static void unwind(struct trace *trace, struct track *track, size_t kept, int64_t next_ns)
{
	int64_t at_ns = next_ns - 1;

	if (track->cause && kept < track->open.count)
		write_flow(trace, track, at_ns);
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
	begin_slice(trace, track, category, (struct slice){shown, name});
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
			    (struct slice){node, nodes->labels.items[node]});
	}
}

static void note_cause(struct trace *trace, const struct sample *waiter)
{
	const struct cursor *cursor = &trace->cursor;

	if (waiter->awaited < 0 || activity_runs(cursor_activity(cursor, waiter)))
		return;
	FOR_EACH (thread, &trace->profile->thread_sets.items[waiter->awaited]) {
		const struct sample *cause = cursor_find(cursor, *thread);

		if (cause && cause != waiter && view_selects(cursor->view, cause)) {
			trace->threads[waiter->thread].cause = &trace->threads[*thread];
			trace->threads[waiter->thread].cause_ns =
				cursor->start_ns + (cursor->end_ns - cursor->start_ns) / 2;
			return;
		}
	}
}

static void show_sample(struct trace *trace, const struct sample *sample)
{
	show_stack(trace, &trace->threads[sample->thread], sample->activity);
	note_cause(trace, sample);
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

static void free_tracks(struct track *tracks, size_t count)
{
	for (size_t i = 0; i < count; i++)
		free(tracks[i].open.items);
	free(tracks);
}

bool trace_write(FILE *out, const struct analysis *analysis, const struct options *options,
		 struct problem *problem)
{
	const struct profile *profile = analysis->profile;
	struct trace trace = {
		.out = out,
		.profile = profile,
		.threads = xcalloc(profile->threads.count, sizeof(struct track)),
		.cpus = xcalloc(PROFILE_MAX_CPUS, sizeof(struct track)),
		.stages = {OVERVIEW_PID, OVERVIEW_PID, .shown = PROFILE_NONE},
	};

	(void)options;
	(void)problem;
	cursor_open(&trace.cursor, analysis->view);
	nodes_open(&trace.nodes, profile);
	fprintf(out,
		"{\"displayTimeUnit\":\"ms\",\"traceEvents\":[\n"
		"{\"ph\":\"M\",\"pid\":%d,\"name\":\"process_name\","
		"\"args\":{\"name\":\"CPUs and stages\"}}",
		OVERVIEW_PID);
	write_name(&trace, &trace.stages, "thread", "stages");
	name_threads(&trace);
	show_snapshots(&trace);
	show_triggers(&trace);
	fputs("\n]}\n", out);

	cursor_close(&trace.cursor);
	nodes_close(&trace.nodes);
	free_tracks(trace.threads, profile->threads.count);
	free_tracks(trace.cpus, PROFILE_MAX_CPUS);
	free(trace.stages.open.items);
	free(trace.live.items);
	return true;
}
