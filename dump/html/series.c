#include "dump/html/series.h"

#include "dump/analysis/chains.h"
#include "dump/html/catalog.h"

#include <math.h>
#include <stdlib.h>

/* Of snapshots, spans, roots and stacks together. It keeps the page under about 8 MB. */
#define MAX_ROWS 300000
#define MIN_SNAPSHOTS 16

/* Of the threads that a wait is for. */
#define MEMBERS_NAMED 3

/* Snapshots in which a thread did one thing. */
struct span {
	int32_t first, count;
	int32_t activity, cpu, cause;
	int32_t awaited; /* in series.awaited, or an enum awaited */
};

struct step {
	int64_t start_ns, end_ns;
	int32_t stage, running, busy, effective, nominal;
};

/* A cause is a list of these. */
struct culprit {
	int32_t thread, activity;
	float share;
};

struct cached_cause {
	size_t snapshot;
	int32_t object, cause;
};

typedef VECTOR(struct span) span_list;

struct series {
	const struct profile *profile;
	struct cursor cursor;
	struct chains chains;
	struct catalog catalog;
	VECTOR(struct step) steps;
	span_list *lanes; /* for each thread */
	struct intern causes;
	struct intern awaited;           /* the thread sets that are used */
	struct cached_cause *set_causes; /* for each thread set */
	size_t rows;
};

/* Even slots over the selected time. Each is given to the snapshot at its middle. */
struct grid {
	int64_t start_ns, end_ns;
	size_t slots; /* 0 keeps every snapshot */
};

static void series_open(struct series *series, const struct analysis *analysis)
{
	const struct profile *profile = analysis->profile;

	*series = (struct series){
		.profile = profile,
		.lanes = xcalloc(profile->threads.count, sizeof(*series->lanes)),
		.set_causes = xcalloc(profile->thread_sets.count, sizeof(*series->set_causes)),
	};
	cursor_open(&series->cursor, analysis->view);
	chains_open(&series->chains, &series->cursor);
	catalog_open(&series->catalog, analysis);
}

static void series_close(struct series *series)
{
	for (size_t i = 0; i < series->profile->threads.count; i++)
		free(series->lanes[i].items);
	free(series->lanes);
	free(series->set_causes);
	free(series->steps.items);
	intern_clear(&series->causes);
	intern_clear(&series->awaited);
	catalog_close(&series->catalog);
	chains_close(&series->chains);
	cursor_close(&series->cursor);
}

static int32_t add_cause(struct series *series, int32_t object, struct roots roots)
{
	struct culprit *culprits = xcalloc(roots.count, sizeof(*culprits));
	bool added;

	for (size_t i = 0; i < roots.count; i++) {
		int32_t thread = roots.items[i].thread;

		/* Only a lock can be left behind; any other wait ends when its thread does. */
		if (thread == ROOT_EXITED && object_family(series->profile, object) != FAMILY_LOCK)
			thread = ROOT_HANDOFF;
		culprits[i] = (struct culprit){thread, PROFILE_NONE, (float)roots.items[i].share};
		if (thread >= 0)
			culprits[i].activity = catalog_activity(
				&series->catalog, cursor_find(&series->cursor, thread)->activity);
	}
	int32_t cause =
		intern_add(&series->causes, culprits, roots.count * sizeof(*culprits), &added);

	series->rows += added ? roots.count : 0;
	free(culprits);
	return cause;
}

static int32_t cause_of(struct series *series, const struct sample *sample)
{
	const struct cursor *cursor = &series->cursor;
	int32_t object = cursor_activity(cursor, sample)->object;

	if (object < 0)
		return PROFILE_NONE;
	if (sample->awaited < 0 || !sample_awaits_thread(cursor, sample))
		return add_cause(series, object, chains_follow(&series->chains, sample));
	struct cached_cause *cached = &series->set_causes[sample->awaited];

	if (cached->snapshot != cursor->next_snapshot || cached->object != object)
		*cached = (struct cached_cause){
			cursor->next_snapshot, object,
			add_cause(series, object, chains_follow(&series->chains, sample))};
	return cached->cause;
}

static void add_sample(struct series *series, const struct sample *sample)
{
	bool has_cpu = activity_has_cpu(cursor_activity(&series->cursor, sample));
	span_list *lane = &series->lanes[sample->thread];
	struct span *last = lane->count ? &lane->items[lane->count - 1] : NULL;
	struct span span = {
		.first = (int32_t)series->steps.count,
		.count = 1,
		.activity = catalog_activity(&series->catalog, sample->activity),
		.cpu = has_cpu ? sample->cpu : PROFILE_NONE,
		.cause = cause_of(series, sample),
		.awaited = sample->awaited < 0 ? sample->awaited
					       : intern_add(&series->awaited, &sample->awaited,
							    sizeof(sample->awaited), NULL),
	};

	if (last && last->first + last->count == span.first && last->activity == span.activity &&
	    last->cpu == span.cpu && last->cause == span.cause && last->awaited == span.awaited) {
		last->count++;
	} else {
		VECTOR_PUSH(lane, span);
		series->rows++;
	}
}

static int64_t snap(const struct grid *grid, int64_t moment_ns)
{
	if (!grid->slots)
		return moment_ns;
	double slot_ns = (double)(grid->end_ns - grid->start_ns) / (double)grid->slots;

	return grid->start_ns +
	       llround(round((double)(moment_ns - grid->start_ns) / slot_ns) * slot_ns);
}

/* Gives up, and returns false, when there are too many rows. */
static bool series_fill(struct series *series, const struct grid *grid)
{
	struct cursor *cursor = &series->cursor;
	const struct catalog *catalog = &series->catalog;

	while (cursor_next(cursor)) {
		struct step step = {snap(grid, cursor->start_ns),
				    snap(grid, cursor->end_ns),
				    cursor->stage,
				    cursor_running(cursor),
				    cursor->counts[STATE_BUSY],
				    cursor_effective(cursor),
				    cursor_nominal(cursor)};

		if (step.start_ns == step.end_ns)
			continue;
		FOR_EACH (sample, &cursor->samples)
			if (view_selects(cursor->view, sample))
				add_sample(series, sample);
		VECTOR_PUSH(&series->steps, step);
		series->rows++;
		if (grid->slots != MIN_SNAPSHOTS && series->rows + series->awaited.count +
								    catalog->tree.count +
								    catalog->activities.count >
							    MAX_ROWS)
			return false;
	}
	return true;
}

static struct grid whole_grid(const struct view *view)
{
	struct grid grid = {0};
	struct cursor cursor;

	cursor_open(&cursor, view);
	while (cursor_next(&cursor)) {
		if (grid.end_ns == 0)
			grid.start_ns = cursor.start_ns;
		grid.end_ns = cursor.end_ns;
	}
	cursor_close(&cursor);
	return grid;
}

static json_t *describe_steps(const struct series *series)
{
	json_t *steps = json_array();
	int64_t end_ns = 0;

	FOR_EACH (step, &series->steps) {
		APPEND_ROW(steps, step->start_ns - end_ns, step->end_ns - step->start_ns,
			   step->stage, step->running, step->busy, step->effective, step->nominal);
		end_ns = step->end_ns;
	}
	return steps;
}

static json_t *describe_threads(const struct series *series)
{
	const struct profile *profile = series->profile;
	json_t *threads = json_array();

	FOR_EACH (thread, &profile->threads) {
		json_t *spans = json_array();
		int32_t end = 0;

		FOR_EACH (span, &series->lanes[thread - profile->threads.items]) {
			APPEND_ROW(spans, span->first - end, span->count, span->activity, span->cpu,
				   span->cause, span->awaited);
			end = span->first + span->count;
		}
		json_array_append_new(
			threads, json_pack("{ss si sI si si sI sI so}", "name", thread->name, "tid",
					   thread->tid, "count", (json_int_t)thread->count,
					   "process", thread->process, "group", thread->group,
					   "start", (json_int_t)thread->start_ns, "end",
					   (json_int_t)thread->end_ns, "spans", spans));
	}
	return threads;
}

static json_t *describe_cause(const struct culprit *culprits, size_t count)
{
	json_t *cause = json_array();

	for (const struct culprit *culprit = culprits; culprit < culprits + count; culprit++)
		json_array_append_new(
			cause, json_pack("[o i f]",
					 culprit->thread >= 0
						 ? json_integer(culprit->thread)
						 : json_string(no_thread_name(culprit->thread)),
					 culprit->activity, round(culprit->share * 1e6) / 1e6));
	return cause;
}

static json_t *describe_causes(const struct intern *table)
{
	json_t *causes = json_array();

	for (int32_t id = 0; id < (int32_t)table->count; id++)
		json_array_append_new(causes, describe_cause(intern_key(table, id),
							     intern_key_bytes(table, id) /
								     sizeof(struct culprit)));
	return causes;
}

static json_t *describe_awaited(const struct series *series)
{
	json_t *sets = json_array();

	for (int32_t id = 0; id < (int32_t)series->awaited.count; id++) {
		const int32_t *index = intern_key(&series->awaited, id);
		const index_list *members = &series->profile->thread_sets.items[*index];
		json_t *set = json_array();

		APPEND_ROW(set, (int64_t)members->count);
		for (size_t i = 0; i < members->count && i < MEMBERS_NAMED; i++)
			APPEND_ROW(set, members->items[i]);
		json_array_append_new(sets, set);
	}
	return sets;
}

static json_t *describe_findings(const struct series *series, const struct analysis *analysis)
{
	json_t *findings = json_array();

	FOR_EACH (finding, &analysis->findings)
		json_array_append_new(
			findings, json_pack("{si si so}", "function", finding->function, "object",
					    finding->suspect->object, "clues",
					    catalog_describe_clues(&series->catalog, &analysis->run,
								   finding->suspect)));
	return findings;
}

json_t *series_describe(const struct analysis *analysis)
{
	struct grid grid = whole_grid(analysis->view);
	struct series series;

	for (series_open(&series, analysis); !series_fill(&series, &grid);
	     series_open(&series, analysis)) {
		/* About as many snapshots as were taken before giving up will fit. */
		grid.slots = series.steps.count * 7 / 8;
		if (grid.slots < MIN_SNAPSHOTS)
			grid.slots = MIN_SNAPSHOTS;
		series_close(&series);
	}
	json_t *data =
		json_pack("{sb so so so so so}", "thinned", grid.slots > 0, "steps",
			  describe_steps(&series), "threads", describe_threads(&series), "causes",
			  describe_causes(&series.causes), "awaited", describe_awaited(&series),
			  "findings", describe_findings(&series, analysis));

	catalog_describe(&series.catalog, data);
	series_close(&series);
	return data;
}
