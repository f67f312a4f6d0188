/* Adds up the snapshots into entries and losses. */
#include "dump/analysis/ranking.h"
#include "dump/model/1-run/phases.h"
#include "dump/model/1-run/run.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* A place in a crew, which a thread keeps while it is there and then leaves to the next. */
struct slot {
	size_t snapshot;  /* the last in which it was taken */
	double needed_ns; /* for which this many were taken at once, whichever they were */
};

struct roster {
	size_t snapshot, taken; /* in the last that had any */
	VECTOR(struct slot) slots;
	bool has_saturated_member;
};

/* The entry and the loss are 1 + those of the thread's last sample, which it mostly keeps. */
struct worker {
	int32_t crew, slot;
	size_t snapshot;
	int32_t entry, loss;
};

struct timesheet {
	struct model_run *run;
	struct division division;
	struct stances stances;
	double *slowness;       /* see cpu_slowness() */
	struct roster *rosters; /* for each crew */
	struct worker *workers; /* for each thread */
	struct intern entries, losses;
	size_t *engaged_in; /* for each crew, 1 + the outline that `is_engaged_there` is of */
	bool *is_engaged_there;
	double stall_ns;

	/* Of the snapshot at hand. */
	int32_t outline, phase, critical;
	int32_t *entry_of; /* for each sample, or none */
};

static bool has_slot(const struct timesheet *sheet, const struct sample *sample)
{
	const struct activity *activity = cursor_activity(&sheet->stances.cursor, sample);

	if (sample_pays_for_waste(&sheet->stances.cursor, sample))
		return true;
	return activity->reason != REASON_CHILD &&
	       (activity->object < 0 ||
		object_family(sheet->run->profile, activity->object) != FAMILY_JOIN);
}

static void take_slot(struct timesheet *sheet, struct worker *worker, int32_t crew, int32_t slot)
{
	const struct cursor *cursor = &sheet->stances.cursor;
	struct roster *roster = &sheet->rosters[crew];

	if ((size_t)slot == roster->slots.count)
		VECTOR_PUSH(&roster->slots, {0});
	roster->slots.items[slot].snapshot = worker->snapshot = cursor->next_snapshot;
	roster->taken *= roster->snapshot == cursor->next_snapshot;
	roster->snapshot = cursor->next_snapshot;
	roster->slots.items[roster->taken++].needed_ns += cursor->duration_ns;
	worker->crew = crew;
	worker->slot = slot;
}

static void assign_slots(struct timesheet *sheet, size_t last_snapshot)
{
	const struct cursor *cursor = &sheet->stances.cursor;
	const struct reading *readings = sheet->stances.readings;

	for (size_t i = 0; i < cursor->samples.count; i++) {
		struct worker *worker = &sheet->workers[cursor->samples.items[i].thread];

		if (last_snapshot && worker->snapshot == last_snapshot &&
		    worker->crew == readings[i].crew && has_slot(sheet, &cursor->samples.items[i]))
			take_slot(sheet, worker, worker->crew, worker->slot);
	}
	for (size_t i = 0; i < cursor->samples.count; i++) {
		struct worker *worker = &sheet->workers[cursor->samples.items[i].thread];
		const struct roster *roster = &sheet->rosters[readings[i].crew];
		size_t slot = 0;

		if (worker->snapshot == cursor->next_snapshot ||
		    !has_slot(sheet, &cursor->samples.items[i]))
			continue;
		while (slot < roster->slots.count &&
		       roster->slots.items[slot].snapshot == cursor->next_snapshot)
			slot++;
		take_slot(sheet, worker, readings[i].crew, (int32_t)slot);
	}
}

/* A crew that does next to nothing in a phase is not kept from anything there. */
static bool takes_part(struct timesheet *sheet, int32_t crew)
{
	const struct intern *engaged = &sheet->division.engaged;

	if (sheet->engaged_in[crew] != (size_t)sheet->outline + 1) {
		int32_t id = intern_find(engaged, (int32_t[]){sheet->outline, crew},
					 2 * sizeof(int32_t));

		sheet->engaged_in[crew] = (size_t)sheet->outline + 1;
		sheet->is_engaged_there[crew] =
			id >= 0 &&
			*(double *)intern_value(engaged, id) >
				SLIGHT * sheet->division.phases.items[sheet->outline].wall_ns;
	}
	return sheet->is_engaged_there[crew];
}

/* Nothing holds the lead back, so its threads have slack only because its work is uneven. */
static void settle_stance(const struct timesheet *sheet, struct entry_key *key)
{
	bool leads = key->crew == sheet->division.phases.items[sheet->outline].lead;
	bool left_out =
		key->stance == STANCE_STARVED ||
		(key->stance == STANCE_IDLE && sheet->rosters[key->crew].has_saturated_member);

	if (leads && left_out) {
		key->stance = STANCE_EARLY;
		key->cause = key->cause == CAUSE_BINDING ? CAUSE_BINDING : CAUSE_IMBALANCE;
	} else if (!leads && key->stance == STANCE_EARLY && key->cause == CAUSE_IMBALANCE) {
		key->cause = CAUSE_STARVATION;
	}
	if (key->cause == CAUSE_NO_CPU &&
	    sheet->run->phases.items[sheet->phase].is_oversubscribed &&
	    !sheet->stances.scheduler.throttled)
		key->cause = CAUSE_OVERSUBSCRIPTION;
}

static int32_t enter_time(struct timesheet *sheet, const struct sample *sample,
			  const struct reading *reading)
{
	const struct cursor *cursor = &sheet->stances.cursor;
	struct model_run *run = sheet->run;
	struct worker *worker = &sheet->workers[sample->thread];
	const struct worker *critical =
		sheet->critical < 0 ? NULL : &sheet->workers[sheet->critical];

	if (reading->stance == STANCE_OFF || worker->snapshot != cursor->next_snapshot ||
	    (!is_engaged(reading->stance) && !takes_part(sheet, reading->crew)))
		return PROFILE_NONE;
	struct entry_key key = {sheet->phase,     reading->crew,   worker->slot,   sample->thread,
				sample->activity, reading->stance, reading->cause, reading->lock};

	if (critical && critical->crew == worker->crew && critical->snapshot == worker->snapshot)
		key.slot = worker == critical ? 0 : key.slot == 0 ? critical->slot : key.slot;
	settle_stance(sheet, &key);
	if (!worker->entry ||
	    memcmp(&run->entries.items[worker->entry - 1].key, &key, sizeof(key))) {
		bool added;

		worker->entry = 1 + intern_add(&sheet->entries, &key, sizeof(key), &added);
		if (added)
			VECTOR_PUSH(&run->entries, {key, .first_ns = cursor->start_ns});
	}
	run->entries.items[worker->entry - 1].seen_ns += cursor->duration_ns;
	if (sheet->slowness && sample->cpu >= 0)
		run->entries.items[worker->entry - 1].slow_ns +=
			cursor->duration_ns * sheet->slowness[sample->cpu];
	run->entries.items[worker->entry - 1].last_ns = cursor->end_ns;
	return worker->entry - 1;
}

static void add_loss(struct timesheet *sheet, int32_t *latest, struct loss_key key, double waiters,
		     double cpus)
{
	const struct cursor *cursor = &sheet->stances.cursor;
	struct model_run *run = sheet->run;

	if (!*latest || memcmp(&run->losses.items[*latest - 1].key, &key, sizeof(key))) {
		bool added;

		*latest = 1 + intern_add(&sheet->losses, &key, sizeof(key), &added);
		if (added)
			VECTOR_PUSH(&run->losses, {.key = key});
	}
	struct loss *loss = &run->losses.items[*latest - 1];

	loss->wait_ns += waiters * cursor->duration_ns;
	loss->unused_ns += cpus * cursor->duration_ns;
	if (loss->snapshot == cursor->next_snapshot)
		return;
	loss->snapshot = cursor->next_snapshot;
	loss->wall_ns += cursor->duration_ns;
	if (key.cause == CAUSE_CONTENTION && key.root >= 0)
		run->entries.items[key.root].blocking_ns += cursor->duration_ns;
}

/* The entry of the thread that the phase waits for. */
static int32_t critical_entry(const struct timesheet *sheet)
{
	const struct cursor *cursor = &sheet->stances.cursor;
	int32_t lead = sheet->division.phases.items[sheet->outline].lead;
	int32_t place = sheet->critical < 0 ? 0 : cursor->places[sheet->critical];

	if (place && sheet->entry_of[place - 1] >= 0 &&
	    is_engaged(sheet->stances.readings[place - 1].stance))
		return sheet->entry_of[place - 1];
	for (size_t i = 0; i < cursor->samples.count; i++)
		if (sheet->entry_of[i] >= 0 && sheet->stances.readings[i].crew == lead &&
		    is_engaged(sheet->stances.readings[i].stance))
			return sheet->entry_of[i];
	return ROOT_UNKNOWN;
}

static struct loss_key loss_of(const struct timesheet *sheet, size_t place, int32_t critical)
{
	const struct entry *entry = &sheet->run->entries.items[sheet->entry_of[place]];
	struct loss_key key = {sheet->phase, entry->key.cause,
			       entry_activity(sheet->run, entry)->object, sheet->entry_of[place]};
	int32_t holder = sheet->stances.readings[place].holder;

	if (entry->key.stance == STANCE_LOCKED_OUT) {
		key.subject = entry->key.lock;
		key.root = holder < 0 ? holder : sheet->entry_of[holder];
	} else if (entry->key.stance == STANCE_EARLY || entry->key.stance == STANCE_STARVED) {
		key.root = holder < 0 ? critical : sheet->entry_of[holder];
	}
	return key;
}

/* Each thread that is kept from work claims one of the unused CPUs, by its cause's turn. */
static void claim_cpus(struct timesheet *sheet)
{
	const struct cursor *cursor = &sheet->stances.cursor;
	struct model_run *run = sheet->run;
	double allowed = (double)run->profile->machine.allowed.count;
	double unused = fmax(0, run->cpus - cursor_running(cursor));
	double wanted[TURN_COUNT] = {0};
	double granted[TURN_COUNT];
	int32_t critical = critical_entry(sheet);
	int32_t none = 0;

	for (size_t i = 0; i < cursor->samples.count; i++)
		if (sheet->entry_of[i] >= 0 && sheet->stances.readings[i].stance != STANCE_WORKING)
			wanted[cause_turn(run->entries.items[sheet->entry_of[i]].key.cause)]++;
	if (sheet->stances.scheduler.throttled)
		run->throttled_ns += cursor->duration_ns *
				     fmin(wanted[0], fmax(0, allowed - cursor_running(cursor)));
	for (int turn = 0; turn < TURN_COUNT; turn++) {
		granted[turn] = fmin(1, share_of(unused, wanted[turn]));
		unused = fmax(0, unused - wanted[turn]);
	}
	for (size_t i = 0; i < cursor->samples.count; i++) {
		if (sheet->entry_of[i] < 0 || sheet->stances.readings[i].stance == STANCE_WORKING)
			continue;
		struct entry *entry = &run->entries.items[sheet->entry_of[i]];
		double cpus = granted[cause_turn(entry->key.cause)];

		add_loss(sheet, &sheet->workers[entry->key.thread].loss,
			 loss_of(sheet, i, critical), 1, cpus);
		if (entry->key.stance == STANCE_STALLED)
			entry->cpu_ns += cpus * cursor->duration_ns;
	}
	if (unused > 0)
		add_loss(sheet, &none,
			 (struct loss_key){sheet->phase, NO_CAUSE, PROFILE_NONE, critical}, 0,
			 unused);
}

static bool is_saturated(const struct timesheet *sheet)
{
	const struct cursor *cursor = &sheet->stances.cursor;

	return sheet->stances.scheduler.throttled ||
	       (size_t)cursor_nominal(cursor) > sheet->run->profile->machine.allowed.count;
}

static void record_snapshot(struct timesheet *sheet, size_t index)
{
	const struct cursor *cursor = &sheet->stances.cursor;
	struct model_run *run = sheet->run;
	bool stopped = sheet->stances.scheduler.throttled && cursor_running(cursor) == 0 &&
		       cursor->counts[STATE_READY] > 0;

	sheet->outline = sheet->division.phase_of[index];
	sheet->phase = 2 * sheet->outline + is_saturated(sheet);
	sheet->critical = sheet->division.critical[index];
	for (size_t i = 0; i < cursor->samples.count; i++)
		sheet->entry_of[i] =
			enter_time(sheet, &cursor->samples.items[i], &sheet->stances.readings[i]);
	claim_cpus(sheet);
	struct phase *phase = &run->phases.items[sheet->phase];
	struct phase *halves = phase - sheet->phase % 2;

	phase->first_ns = phase->wall_ns > 0 ? phase->first_ns : cursor->start_ns;
	if (halves[0].wall_ns + halves[1].wall_ns <=
	    (1 - SLIGHT) * sheet->division.phases.items[sheet->outline].wall_ns)
		halves[0].last_ns = halves[1].last_ns = cursor->end_ns;
	phase->wall_ns += cursor->duration_ns;
	run->busy_ns += cursor->duration_ns * cursor_running(cursor);
	sheet->stall_ns = stopped ? sheet->stall_ns + cursor->duration_ns : 0;
	run->longest_stall_ns = fmax(run->longest_stall_ns, sheet->stall_ns);
}

static void open_phases(struct timesheet *sheet)
{
	const struct survey *survey = &sheet->run->survey;

	FOR_EACH (outline, &sheet->division.phases)
		for (int saturated = 0; saturated < 2; saturated++)
			VECTOR_PUSH(&sheet->run->phases,
				    {PROFILE_NONE, saturated, outline->awaits_outside,
				     .is_oversubscribed = outline->oversubscribed_ns >
							  SIZEABLE * outline->wall_ns});
	for (size_t i = 0; i < survey->profile->threads.count; i++)
		if (survey->lives[i].working_ns >
		    (1 - SIZEABLE) * fmax(survey->lives[i].seen_ns, SIZEABLE * survey->wall_ns))
			sheet->rosters[sheet->run->crews.of_thread[i]].has_saturated_member = true;
}

/* Gives the entries their lanes and gangs, and the phases their leads. */
static void form_gangs(struct timesheet *sheet)
{
	struct model_run *run = sheet->run;
	struct intern gangs = {0};
	struct intern lanes = {0};

	FOR_EACH (entry, &run->entries) {
		const struct entry_key *key = &entry->key;
		struct phase *phase = &run->phases.items[key->phase];
		bool added;
		int32_t gang = intern_add(&gangs, (int32_t[]){key->phase, key->crew},
					  2 * sizeof(int32_t), &added);

		if (added) {
			VECTOR_PUSH(&run->gangs, {.phase = key->phase, .crew = key->crew});
			VECTOR_PUSH(&phase->gangs, gang);
		}
		if (key->crew == sheet->division.phases.items[key->phase / 2].lead)
			phase->lead = gang;
		entry->lane = intern_add(&lanes, (int32_t[]){gang, key->slot}, 2 * sizeof(int32_t),
					 &added);
		if (added) {
			VECTOR_PUSH(&run->lanes, {.gang = gang});
			VECTOR_PUSH(&run->gangs.items[gang].lanes, entry->lane);
		}
	}
	intern_clear(&gangs);
	intern_clear(&lanes);
}

/* One job that ends as the next begins does not make a crew wider. */
static double count_slots(const struct roster *roster)
{
	double width = 0;

	FOR_EACH (slot, &roster->slots)
		width += slot->needed_ns >= SLIGHT * roster->slots.items[0].needed_ns;
	return fmax(1, width);
}

void run_record_time(struct model_run *run)
{
	size_t crews = run->crews.list.count;
	size_t threads = run->profile->threads.count;
	struct timesheet sheet = {
		run,
		division_make(&run->survey, &run->crews, &run->roles, &run->load),
		.rosters = xcalloc(crews, sizeof(struct roster)),
		.workers = xcalloc(threads, sizeof(struct worker)),
		.engaged_in = xcalloc(crews, sizeof(size_t)),
		.is_engaged_there = xcalloc(crews, sizeof(bool)),
		.entry_of = xcalloc(threads, sizeof(int32_t)),
	};
	size_t last_snapshot = 0;

	open_phases(&sheet);
	sheet.slowness = cpu_slowness(&run->profile->machine);
	stances_open(&sheet.stances, &run->survey, &run->crews, &run->roles, &run->load);
	for (size_t index = 0; stances_next(&sheet.stances); index++) {
		assign_slots(&sheet, last_snapshot);
		record_snapshot(&sheet, index);
		last_snapshot = sheet.stances.cursor.next_snapshot;
	}
	free(sheet.slowness);
	stances_close(&sheet.stances);
	form_gangs(&sheet);
	for (size_t crew = 0; crew < crews; crew++) {
		run->staffs[crew].width = count_slots(&sheet.rosters[crew]);
		free(sheet.rosters[crew].slots.items);
	}
	division_free(&sheet.division);
	intern_clear(&sheet.entries);
	intern_clear(&sheet.losses);
	free(sheet.rosters);
	free(sheet.workers);
	free(sheet.engaged_in);
	free(sheet.is_engaged_there);
	free(sheet.entry_of);
}
