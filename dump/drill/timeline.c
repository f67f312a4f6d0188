#include "dump/drill/timeline.h"

#include "dump/analysis/ranking.h"
#include "dump/profile/cursor.h"

#include <math.h>
#include <stdlib.h>

/* /proc/stat counts in steps of 10 ms, so its totals may fall short of an interval by this much. */
#define ROUNDING_NS 20e6

enum occupant {
	OCCUPANT_NONE,
	OCCUPANT_SELECTED,
	OCCUPANT_UNSELECTED,
	OCCUPANT_UNSEEN, /* there is no snapshot, or it does not say which CPU a thread is on */
};

/* A stretch of one CPU's time, within one of the kernel's intervals. */
struct piece {
	int64_t start_ns, end_ns;
	enum occupant occupant;
	int32_t thread;
	bool in_view;
	const struct interval *interval; /* both NULL if the kernel said nothing */
	const struct cpu_times *times;
};

struct track {
	VECTOR(struct piece) pieces;
	struct piece next;
};

struct survey {
	const struct view *view;
	struct timeline *timeline;
	struct track *tracks;
	int32_t *places; /* for each CPU id, 1 + its track, or 0 */
	size_t interval;
	int64_t now_ns;
};

const char *cpu_use_name(enum cpu_use use)
{
#define USE_NAME(enumerator, name, words, mark) name,
	static const char *const names[] = {CPU_USES(USE_NAME)};
#undef USE_NAME
	return names[use];
}

static struct track *track_of(const struct survey *survey, int32_t cpu)
{
	return cpu >= 0 && survey->places[cpu] ? &survey->tracks[survey->places[cpu] - 1] : NULL;
}

static void list_cpus(struct survey *survey)
{
	const struct machine *machine = &survey->view->profile->machine;
	struct timeline *timeline = survey->timeline;

	FOR_EACH (id, &machine->allowed)
		survey->places[*id] = 1;
	for (int32_t id = 0; id < PROFILE_MAX_CPUS; id++) {
		if (!survey->places[id])
			continue;
		VECTOR_PUSH(&timeline->cpus,
			    {.cpu = {id, PROFILE_NONE, PROFILE_NONE, PROFILE_NONE, 0}});
		survey->places[id] = (int32_t)timeline->cpus.count;
	}
	FOR_EACH (cpu, &machine->cpus)
		if (survey->places[cpu->id])
			timeline->cpus.items[survey->places[cpu->id] - 1].cpu = *cpu;
	survey->tracks = xcalloc(timeline->cpus.count, sizeof(*survey->tracks));
}

static void occupy_all(struct survey *survey, enum occupant occupant)
{
	for (size_t i = 0; i < survey->timeline->cpus.count; i++) {
		survey->tracks[i].next.occupant = occupant;
		survey->tracks[i].next.thread = PROFILE_NONE;
	}
}

static bool is_on_cpu(const struct cursor *cursor, const struct sample *sample)
{
	return activity_has_cpu(cursor_activity(cursor, sample));
}

static void occupy(struct survey *survey, const struct cursor *cursor)
{
	enum occupant others = OCCUPANT_NONE;

	FOR_EACH (sample, &cursor->samples)
		if (is_on_cpu(cursor, sample) && sample->cpu < 0)
			others = OCCUPANT_UNSEEN;
	occupy_all(survey, others);
	FOR_EACH (sample, &cursor->samples) {
		struct track *track = track_of(survey, sample->cpu);
		bool selected = view_selects(survey->view, sample);

		if (!track || !is_on_cpu(cursor, sample))
			continue;
		track->next.occupant = selected ? OCCUPANT_SELECTED : OCCUPANT_UNSELECTED;
		track->next.thread = selected ? sample->thread : PROFILE_NONE;
	}
}

/* Returns where the interval ends. */
static int64_t enter_interval(struct survey *survey)
{
	const struct profile *profile = survey->view->profile;

	while (survey->interval < profile->intervals.count &&
	       profile->intervals.items[survey->interval].end_ns <= survey->now_ns)
		survey->interval++;
	for (size_t i = 0; i < survey->timeline->cpus.count; i++) {
		survey->tracks[i].next.interval = NULL;
		survey->tracks[i].next.times = NULL;
	}
	if (survey->interval == profile->intervals.count)
		return INT64_MAX;
	const struct interval *interval = &profile->intervals.items[survey->interval];

	FOR_EACH (times, &interval->cpus) {
		struct track *track = track_of(survey, times->cpu);

		if (track) {
			track->next.interval = interval;
			track->next.times = times;
		}
	}
	return interval->end_ns;
}

static void extend(struct track *track, int64_t start_ns, int64_t end_ns, bool in_view)
{
	struct piece *last =
		track->pieces.count ? &track->pieces.items[track->pieces.count - 1] : NULL;
	struct piece piece = track->next;

	piece.start_ns = start_ns;
	piece.end_ns = end_ns;
	piece.in_view = in_view;
	if (last && last->occupant == piece.occupant && last->thread == piece.thread &&
	    last->in_view == in_view && last->times == piece.times)
		last->end_ns = end_ns;
	else
		VECTOR_PUSH(&track->pieces, piece);
}

static void advance(struct survey *survey, int64_t to_ns, bool in_view)
{
	while (survey->now_ns < to_ns) {
		int64_t end_ns = enter_interval(survey);

		end_ns = end_ns < to_ns ? end_ns : to_ns;
		for (size_t i = 0; i < survey->timeline->cpus.count; i++)
			extend(&survey->tracks[i], survey->now_ns, end_ns, in_view);
		survey->now_ns = end_ns;
	}
}

/* All of the run is needed, since the kernel's totals know of no window or stage. */
static void survey_run(struct survey *survey)
{
	const struct view *view = survey->view;
	struct view whole = *view;
	struct cursor cursor;
	int64_t recorded_ns = 0;

	whole.from_ns = 0;
	whole.to_ns = view->profile->run.wall_ns;
	whole.stage = PROFILE_NONE;
	for (cursor_open(&cursor, &whole); cursor_next(&cursor);) {
		if (cursor.start_ns > survey->now_ns) {
			occupy_all(survey, OCCUPANT_UNSEEN);
			advance(survey, cursor.start_ns, false);
		}
		occupy(survey, &cursor);
		advance(survey, cursor.end_ns, view->stage < 0 || cursor.stage == view->stage);
	}
	cursor_close(&cursor);
	FOR_EACH (snapshot, &view->profile->snapshots)
		recorded_ns += snapshot->duration_ns;
	occupy_all(survey, OCCUPANT_UNSEEN);
	advance(survey, recorded_ns < whole.to_ns ? recorded_ns : whole.to_ns, false);
	advance(survey, whole.to_ns, view->stage < 0);
}

/* How one interval's time is split, while a thread was seen on the CPU and while none was. */
struct mix {
	double running[USE_COUNT], vacant[USE_COUNT];
};

/* A thread looks as if it runs while an interrupt or the hypervisor has its CPU. */
static struct mix mix_interval(const struct piece *piece, double seen_ns, double running_ns)
{
	struct mix mix = {.running[USE_PROGRAM] = running_ns};
	const struct cpu_times *times = piece->times;

	if (!times)
		return mix;
	double length_ns = (double)(piece->interval->end_ns - piece->interval->start_ns);
	double taken_ns = (double)times->interrupt_ns + (double)times->steal_ns;
	double counted_ns = (double)times->busy_ns + (double)times->idle_ns + taken_ns;
	double missing_ns = length_ns - counted_ns > ROUNDING_NS ? length_ns - counted_ns : 0;
	double scale = share_of(seen_ns, counted_ns + missing_ns);
	double beyond_ns = running_ns - scale * (double)times->busy_ns;
	double inside = fmin(1, share_of(fmax(0, beyond_ns), scale * taken_ns));

	mix.running[USE_PROGRAM] -= inside * scale * taken_ns;
	mix.running[USE_INTERRUPTS] = inside * scale * (double)times->interrupt_ns;
	mix.running[USE_STOLEN] = inside * scale * (double)times->steal_ns;
	mix.vacant[USE_INTERRUPTS] = (1 - inside) * scale * (double)times->interrupt_ns;
	mix.vacant[USE_STOLEN] = (1 - inside) * scale * (double)times->steal_ns;
	mix.vacant[USE_IDLE] = scale * (double)times->idle_ns;
	mix.vacant[USE_OTHER] = fmax(0, -beyond_ns);
	mix.vacant[USE_UNKNOWN] = scale * missing_ns;
	return mix;
}

static void set_shares(struct span *span, const struct piece *piece, const struct mix *mix)
{
	const double *use_ns = piece->occupant == OCCUPANT_NONE ? mix->vacant : mix->running;
	double sum_ns = 0;

	for (int use = 0; use < USE_COUNT; use++)
		sum_ns += fmax(0, use_ns[use]);
	if (!piece->in_view || piece->occupant == OCCUPANT_UNSEEN || sum_ns == 0) {
		span->shares[piece->in_view ? USE_UNKNOWN : USE_LEFT_OUT] = 1;
		span->thread = PROFILE_NONE;
		return;
	}
	for (int use = 0; use < USE_COUNT; use++)
		span->shares[use] = (float)(fmax(0, use_ns[use]) / sum_ns);
	if (piece->occupant == OCCUPANT_UNSELECTED) {
		span->shares[USE_UNSELECTED] = span->shares[USE_PROGRAM];
		span->shares[USE_PROGRAM] = 0;
	}
}

static void add_span(struct cpu_timeline *line, const struct timeline *timeline,
		     const struct piece *piece, const struct mix *mix)
{
	struct span *last = line->spans.count ? &line->spans.items[line->spans.count - 1] : NULL;
	struct span span = {
		.start_ns =
			piece->start_ns > timeline->from_ns ? piece->start_ns : timeline->from_ns,
		.end_ns = piece->end_ns < timeline->to_ns ? piece->end_ns : timeline->to_ns,
		.thread = piece->thread,
	};

	if (span.end_ns <= span.start_ns)
		return;
	set_shares(&span, piece, mix);
	bool goes_on = last && last->thread == span.thread;

	for (int use = 0; use < USE_COUNT; use++) {
		line->use_ns[use] += (double)(span.end_ns - span.start_ns) * span.shares[use];
		goes_on = goes_on && last->shares[use] == span.shares[use];
	}
	if (goes_on)
		last->end_ns = span.end_ns;
	else
		VECTOR_PUSH(&line->spans, span);
}

static void draw_track(struct cpu_timeline *line, const struct timeline *timeline,
		       const struct track *track)
{
	const struct piece *pieces = track->pieces.items;

	for (size_t first = 0, end; first < track->pieces.count; first = end) {
		double seen_ns = 0;
		double running_ns = 0;

		for (end = first;
		     end < track->pieces.count && pieces[end].times == pieces[first].times; end++) {
			double length_ns = (double)(pieces[end].end_ns - pieces[end].start_ns);

			if (pieces[end].occupant == OCCUPANT_UNSEEN)
				continue;
			seen_ns += length_ns;
			running_ns += pieces[end].occupant == OCCUPANT_NONE ? 0 : length_ns;
		}
		struct mix mix = mix_interval(&pieces[first], seen_ns, running_ns);

		for (size_t i = first; i < end; i++)
			add_span(line, timeline, &pieces[i], &mix);
	}
}

struct timeline timeline_build(const struct view *view)
{
	const struct profile *profile = view->profile;
	int64_t wall_ns = profile->run.wall_ns;
	struct timeline timeline = {
		.from_ns = view->from_ns,
		.to_ns = view->to_ns < wall_ns ? view->to_ns : wall_ns,
		.interval_ns = profile->intervals.count > 0
				       ? (double)wall_ns / (double)profile->intervals.count
				       : NAN,
	};
	struct survey survey = {view, &timeline,
				.places = xcalloc(PROFILE_MAX_CPUS, sizeof(*survey.places))};

	list_cpus(&survey);
	survey_run(&survey);
	for (size_t i = 0; i < timeline.cpus.count; i++) {
		draw_track(&timeline.cpus.items[i], &timeline, &survey.tracks[i]);
		free(survey.tracks[i].pieces.items);
	}
	free(survey.tracks);
	free(survey.places);
	return timeline;
}

void timeline_free(struct timeline *timeline)
{
	FOR_EACH (line, &timeline->cpus)
		free(line->spans.items);
	free(timeline->cpus.items);
}
