#include "dump/model/1-run/phases.h"

#include "dump/model/thresholds.h"

#include <stdlib.h>

/* A crew that is engaged in a snapshot. */
struct engagement {
	int32_t crew;
	int32_t eldest; /* the thread that has been engaged for longest */
	uint32_t since; /* the snapshot from which it has been */
	bool moves;     /* not all of those wait for a lock, or poll */
	bool is_fed; /* some of its threads wait for the outside, or for a crew that is engaged */
};

struct moment {
	size_t first, end; /* of its engagements */
	double duration_ns;
	uint64_t company; /* a hash of the crews that are at work around it */
	bool oversubscribed, awaits_outside;
};

struct dividing {
	const struct roles *roles;
	size_t crew_count;
	VECTOR(struct moment) moments;
	VECTOR(struct engagement) engagements;
	size_t *places; /* for each crew, 1 + the index of its latest engagement */
	struct stretch {
		int32_t crew;
		uint32_t since, until;
	} * stretches; /* for each thread, its latest of being engaged */
};

#define FOR_EACH_ENGAGEMENT(name, dividing, moment)                                                \
	for (const struct engagement *name =                                                       \
		     (moment)->end ? (dividing)->engagements.items + (moment)->first : NULL;       \
	     (name) && (name) < (dividing)->engagements.items + (moment)->end; (name)++)

static struct engagement *engagement_now(const struct dividing *dividing, size_t first,
					 int32_t crew)
{
	return crew >= 0 && dividing->places[crew] > first
		       ? &dividing->engagements.items[dividing->places[crew] - 1]
		       : NULL;
}

static void note_engaged(struct dividing *dividing, size_t first, int32_t thread, int32_t crew,
			 bool moves)
{
	struct stretch *stretch = &dividing->stretches[thread];
	struct engagement *engagement = engagement_now(dividing, first, crew);
	uint32_t now = (uint32_t)dividing->moments.count;

	if (stretch->until != now || stretch->crew != crew)
		*stretch = (struct stretch){crew, now, now};
	stretch->until++;
	if (!engagement) {
		VECTOR_PUSH(&dividing->engagements, {crew, thread, stretch->since, moves, false});
		dividing->places[crew] = dividing->engagements.count;
		return;
	}
	engagement->moves |= moves;
	if (stretch->since < engagement->since) {
		engagement->eldest = thread;
		engagement->since = stretch->since;
	}
}

static void add_moment(struct dividing *dividing, const struct stances *stances)
{
	const struct cursor *cursor = &stances->cursor;
	size_t first = dividing->engagements.count;

	for (size_t i = 0; i < cursor->samples.count; i++)
		if (is_engaged(stances->readings[i].stance))
			note_engaged(dividing, first, cursor->samples.items[i].thread,
				     stances->readings[i].crew,
				     stances->readings[i].stance != STANCE_LOCKED_OUT &&
					     (stances->readings[i].stance != STANCE_CROWDED ||
					      cursor_activity(cursor, &cursor->samples.items[i])
							      ->object < 0));
	for (size_t i = 0; i < cursor->samples.count; i++) {
		const struct reading *reading = &stances->readings[i];
		struct engagement *own = engagement_now(dividing, first, reading->crew);
		bool is_supplied =
			reading->supplier < 0
				? dividing->engagements.count > first + 1
				: engagement_now(dividing, first, reading->supplier) != NULL;

		if (own && (reading->stance == STANCE_IDLE ||
			    (reading->stance == STANCE_STARVED && is_supplied)))
			own->is_fed = true;
	}
	VECTOR_PUSH(&dividing->moments, {first, dividing->engagements.count, cursor->duration_ns, 0,
					 stances->oversubscribed, stances->awaits_outside});
}

/* The snapshots between a crew's engagements. */
struct rhythm {
	size_t last; /* 1 + the snapshot of its latest engagement */
	double gaps, gap_sum;
};

static uint64_t crew_mark(int32_t crew)
{
	uint64_t mark = ((uint64_t)crew + 1) * 0x9e3779b97f4a7c15;

	return (mark ^ mark >> 29) * 0xbf58476d1ce4e5b9;
}

/* Adds the crew to the company of the snapshots from `first` up to `end`, as differences. */
static void mark_company(struct dividing *dividing, int32_t crew, size_t first, size_t end)
{
	dividing->moments.items[first].company ^= crew_mark(crew);
	if (end < dividing->moments.count)
		dividing->moments.items[end].company ^= crew_mark(crew);
}

/* A crew is at work from its first engagement to its last, but for gaps that break its rhythm. */
static void find_companies(struct dividing *dividing)
{
	struct rhythm *rhythms = xcalloc(dividing->crew_count, sizeof(*rhythms));

	for (size_t now = 0; now < dividing->moments.count; now++) {
		FOR_EACH_ENGAGEMENT (engagement, dividing, &dividing->moments.items[now]) {
			struct rhythm *rhythm = &rhythms[engagement->crew];

			if (rhythm->last && rhythm->last < now) {
				rhythm->gaps++;
				rhythm->gap_sum += (double)(now - rhythm->last);
			}
			rhythm->last = now + 1;
		}
	}
	for (size_t crew = 0; crew < dividing->crew_count; crew++)
		rhythms[crew].last = 0;
	for (size_t now = 0; now < dividing->moments.count; now++) {
		FOR_EACH_ENGAGEMENT (engagement, dividing, &dividing->moments.items[now]) {
			const struct role_in_run *role =
				&dividing->roles->of_crew[engagement->crew];
			struct rhythm *rhythm = &rhythms[engagement->crew];
			double gap = (double)(now - rhythm->last);
			bool goes_on = rhythm->last && rhythm->gaps >= FEWEST_SNAPSHOTS &&
				       gap * (rhythm->gaps - 1) <=
					       PHASE_GAP_FACTOR * (rhythm->gap_sum - gap);

			if (role->is_major && !role->follows)
				mark_company(dividing, engagement->crew,
					     goes_on ? rhythm->last : now, now + 1);
			rhythm->last = now + 1;
		}
	}
	for (size_t now = 1; now < dividing->moments.count; now++)
		dividing->moments.items[now].company ^= dividing->moments.items[now - 1].company;
	free(rhythms);
}

/* How long a crew is engaged in a company: without being fed or locked out, and at all. */
struct pressure {
	double unfed_ns, engaged_ns;
};

static struct pressure *pressure_of(struct intern *pressures, uint64_t company, int32_t crew)
{
	uint64_t key[] = {company, (uint64_t)crew};

	return intern_entry(pressures, key, sizeof(key));
}

/* Of the crews that are engaged, the one that is the most pressed in this company; or NULL. */
static const struct engagement *find_lead(const struct dividing *dividing, struct intern *pressures,
					  const struct moment *moment)
{
	const struct engagement *lead = NULL;
	double most = 0;

	FOR_EACH_ENGAGEMENT (engagement, dividing, moment) {
		const struct pressure *pressure =
			pressure_of(pressures, moment->company, engagement->crew);
		double rank = pressure->unfed_ns + pressure->engaged_ns;

		/* A follower leads only where no other crew can. */
		if (dividing->roles->of_crew[engagement->crew].follows)
			rank = -1 / rank;
		if (!lead || rank > most || (rank == most && engagement->crew < lead->crew)) {
			lead = engagement;
			most = rank;
		}
	}
	return lead;
}

static int32_t enter_phase(struct division *division, struct intern *known,
			   const struct moment *moment, const struct engagement *lead)
{
	struct phase_outline outline = {.lead = lead ? lead->crew : PROFILE_NONE,
					.awaits_outside = !lead && moment->awaits_outside};
	uint64_t key[] = {lead ? moment->company : outline.awaits_outside, (uint64_t)outline.lead};
	bool added;
	int32_t index = intern_add(known, key, sizeof(key), &added);

	if (added)
		VECTOR_PUSH(&division->phases, outline);
	division->phases.items[index].wall_ns += moment->duration_ns;
	division->phases.items[index].oversubscribed_ns +=
		moment->oversubscribed * moment->duration_ns;
	return index;
}

/* Goes backwards, so that the thread which ends a round is followed to the round's start. */
static struct division divide(const struct dividing *dividing, struct intern *pressures)
{
	size_t count = dividing->moments.count;
	struct division division = {.phase_of = xcalloc(count, sizeof(int32_t)),
				    .critical = xcalloc(count, sizeof(int32_t)),
				    .engaged = INTERN_WITH(double)};
	struct engagement *followed = xcalloc(dividing->crew_count, sizeof(*followed));
	struct intern known = {0};

	for (size_t crew = 0; crew < dividing->crew_count; crew++)
		followed[crew] = (struct engagement){.eldest = PROFILE_NONE, .since = UINT32_MAX};
	for (size_t now = count; now-- > 0;) {
		const struct moment *moment = &dividing->moments.items[now];
		const struct engagement *lead = find_lead(dividing, pressures, moment);
		int32_t phase = enter_phase(&division, &known, moment, lead);

		if (lead && !lead->is_fed && followed[lead->crew].since > now)
			followed[lead->crew] = *lead;
		division.phase_of[now] = phase;
		division.critical[now] = lead ? followed[lead->crew].eldest : PROFILE_NONE;
		FOR_EACH_ENGAGEMENT (engagement, dividing, moment)
			*(double *)intern_entry(&division.engaged,
						(int32_t[]){phase, engagement->crew},
						2 * sizeof(int32_t)) += moment->duration_ns;
	}
	intern_clear(&known);
	free(followed);
	return division;
}

struct division division_make(const struct survey *survey, const struct crews *crews,
			      const struct roles *roles, const struct load *load)
{
	struct dividing dividing = {
		roles, crews->list.count, .places = xcalloc(crews->list.count, sizeof(size_t)),
		.stretches = xcalloc(survey->profile->threads.count, sizeof(struct stretch))};
	struct intern pressures = INTERN_WITH(struct pressure);
	struct stances stances;

	for (stances_open(&stances, survey, crews, roles, load); stances_next(&stances);)
		add_moment(&dividing, &stances);
	stances_close(&stances);
	find_companies(&dividing);
	FOR_EACH (moment, &dividing.moments) {
		FOR_EACH_ENGAGEMENT (engagement, &dividing, moment) {
			struct pressure *pressure =
				pressure_of(&pressures, moment->company, engagement->crew);

			pressure->engaged_ns += moment->duration_ns;
			if (engagement->moves && !engagement->is_fed)
				pressure->unfed_ns += moment->duration_ns;
		}
	}
	struct division division = divide(&dividing, &pressures);

	intern_clear(&pressures);
	free(dividing.moments.items);
	free(dividing.engagements.items);
	free(dividing.places);
	free(dividing.stretches);
	return division;
}

void division_free(struct division *division)
{
	free(division->phases.items);
	free(division->phase_of);
	free(division->critical);
	intern_clear(&division->engaged);
}
