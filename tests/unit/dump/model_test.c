/* What the model must get right on any machine, tried on simulated programs with fixed seeds. */
#include "tests/unit/dump/script.h"
#include "tests/unit/suite.h"

#include <math.h>
#include <string.h>

#define SEEDS 40
#define MOST_WORKERS 256
#define LOCKS 2

enum fault {
	FAULT_SERIAL,
	FAULT_LOCK,
	FAULT_STRAGGLER,
	FAULT_SMALL_POOL,
	FAULT_COUNT,
};

enum helper {
	HELPER_NONE,
	HELPER_IDLE,
	HELPER_BUSY,
};

/* One thread loads. Then workers share jobs, each of which computes and takes the locks in turn. */
struct program {
	int cpus, workers, jobs;
	int load_ms, compute_ms, hold_ms[LOCKS];
	int straggle_ms; /* for which the first worker goes on after the last job */
	bool is_unlocked[LOCKS];
	enum helper helper;
};

struct worker {
	int step; /* 0 computes, and 1 + i is under lock i; -1 is done */
	int left_ms;
	int ticket;
};

struct simulation {
	const struct program *program;
	struct worker workers[MOST_WORKERS];
	int tickets[LOCKS], served[LOCKS];
	int jobs;
	unsigned seed;
};

static const char *const lock_names[LOCKS] = {"first_lock", "second_lock"};

static void begin_step(struct simulation *simulation, struct worker *worker, int step)
{
	const struct program *program = simulation->program;

	while (step > 0 && step <= LOCKS && program->hold_ms[step - 1] == 0)
		step++;
	if (step > 0 && step <= LOCKS)
		*worker = (struct worker){step, program->hold_ms[step - 1],
					  simulation->tickets[step - 1]++};
	else if (simulation->jobs-- > 0)
		*worker = (struct worker){.left_ms = program->compute_ms *
						     (3 + rand_r(&simulation->seed) % 3) / 4};
	else
		worker->step = -1;
}

static bool is_locked_out(const struct simulation *simulation, const struct worker *worker)
{
	return worker->step > 0 && !simulation->program->is_unlocked[worker->step - 1] &&
	       worker->ticket != simulation->served[worker->step - 1];
}

static void show_workers(const struct simulation *simulation)
{
	static const char *const stacks[] = {"main;@pool;work;compute",
					     "main;@pool;work;+first_lock;insert",
					     "main;@pool;work;+second_lock;log"};
	int32_t working[1 + LOCKS], queued[1 + LOCKS], holders[1 + LOCKS];

	for (int step = 0; step <= LOCKS; step++) {
		working[step] = busy(stacks[step]);
		queued[step] = step == 0 ? -1
					 : waiting(STATE_BLOCKED,
						   script_object(lock_names[step - 1], KIND_MUTEX),
						   "main;@pool;work");
		holders[step] = AWAITED_HANDOFF;
	}
	for (int i = 0; i < simulation->program->workers; i++)
		if (simulation->workers[i].step > 0 &&
		    !is_locked_out(simulation, &simulation->workers[i]))
			holders[simulation->workers[i].step] = threads(1 + i, 1);
	for (int i = 0; i < simulation->program->workers; i++) {
		const struct worker *worker = &simulation->workers[i];

		if (worker->step < 0)
			script_exit(1 + i, 1);
		else if (is_locked_out(simulation, worker))
			script_set(1 + i, 1, queued[worker->step], holders[worker->step]);
		else
			script_do(1 + i, 1, working[worker->step]);
	}
}

/* Lets a millisecond pass. Returns whether any worker has more to do. */
static bool advance(struct simulation *simulation)
{
	int released[LOCKS] = {0};
	bool goes_on = false;

	for (int i = 0; i < simulation->program->workers; i++) {
		struct worker *worker = &simulation->workers[i];

		if (worker->step >= 0 && !is_locked_out(simulation, worker) &&
		    --worker->left_ms <= 0) {
			if (worker->step > 0)
				released[worker->step - 1]++;
			begin_step(simulation, worker, worker->step + 1);
		}
		goes_on |= worker->step >= 0;
	}
	for (int i = 0; i < LOCKS; i++)
		simulation->served[i] += released[i];
	return goes_on;
}

static void start_helper(const struct program *program)
{
	int thread = 1 + program->workers;

	if (program->helper == HELPER_BUSY)
		script_do(thread, 1, busy("main;@scrubber;scrub"));
	else if (program->helper == HELPER_IDLE)
		script_do(thread, 1,
			  waiting(STATE_BLOCKED, script_object("wake", KIND_CONDITION),
				  "main;@reaper;reap"));
}

/* Returns its wall time. Its profile is written if `is_recorded`. */
static double simulate(const struct program *program, bool is_recorded)
{
	struct simulation simulation = {program, .jobs = program->jobs, .seed = 1};
	unsigned jitter = 1;
	int wall_ms = 0, seen_ms = 0;

	if (is_recorded) {
		script_begin(program->cpus + (program->helper == HELPER_BUSY),
			     program->workers + 2);
		for (int i = 0; i < LOCKS; i++)
			script_object(lock_names[i], KIND_MUTEX);
		start_helper(program);
		script_do(0, 1, busy("main;load"));
		script_run(program->load_ms);
		script_join(0, 1, program->workers);
	}
	for (int i = 0; i < program->workers; i++)
		begin_step(&simulation, &simulation.workers[i], 0);
	do {
		if (is_recorded && wall_ms == seen_ms) {
			int interval_ms = 1 + rand_r(&jitter) % 5;

			show_workers(&simulation);
			script_snapshot(interval_ms * MS);
			seen_ms += interval_ms;
		}
		wall_ms++;
	} while (advance(&simulation));
	if (is_recorded && program->straggle_ms > 0) {
		script_exit(2, program->workers - 1);
		script_do(1, 1, busy("main;@pool;work;compute"));
		script_run(program->straggle_ms);
	}
	return (program->load_ms + wall_ms + program->straggle_ms) / 1e3;
}

/* On twice the CPUs, the same seed gives twice the threads and jobs, and a fault as bad. */
static struct program draw_program(unsigned seed, enum fault fault, int doublings)
{
	int cpus = (2 << seed % 7) << doublings;
	struct program program = {cpus, cpus, 10 * cpus, .compute_ms = 12 + rand_r(&seed) % 8};
	int badness_ms = 100 + rand_r(&seed) % 200;

	if (fault == FAULT_SERIAL) {
		program.load_ms = badness_ms;
	} else if (fault == FAULT_STRAGGLER) {
		program.straggle_ms = badness_ms;
	} else if (fault == FAULT_SMALL_POOL) {
		program.cpus *= 2;
	} else {
		program.hold_ms[0] = 2 + 48 / cpus;
		program.jobs = 4 * cpus + 40;
	}
	return program;
}

static const json_t *summarize(const struct program *program, const char *cores)
{
	struct options options;
	struct problem problem = {0};
	char *words[] = {"qprof-dump", "--cores",   (char *)cores,
			 "--what-if",  "compute=1", "p.json"};

	simulate(program, true);
	CU_ASSERT(options_parse(&options, ARRAY_LENGTH(words), words, &problem));
	const json_t *summary = script_summary(&options);

	options_free(&options);
	return summary;
}

static void no_edit_gains_nothing_and_no_gain_passes_the_cpus(void)
{
	for (unsigned seed = 0; seed < SEEDS; seed++) {
		struct program program = draw_program(seed, seed % FAULT_COUNT, 0);
		char *cores = xasprintf("%d,%d", program.cpus, 4 * program.cpus);
		const json_t *summary = summarize(&program, cores);
		double bound = program.cpus / number_in(summary, "effective_parallelism");
		size_t i;
		json_t *finding;

		CHECK_NUMBER(summary, "what_if.predicted_speedup", 1);
		CHECK_NUMBER(summary, "projection.0.speedup", 1);
		CU_ASSERT(number_in(summary, "projection.1.speedup") >= 1 - 1e-6);
		CU_ASSERT(number_in(summary, "projection.1.speedup") <= 4 * bound);
		json_array_foreach (json_at(summary, "findings"), i, finding) {
			double speedup = number_in(finding, "predicted_speedup");

			CU_ASSERT(speedup <= bound * (1 + 1e-6));
			CU_ASSERT(number_in(finding, "speedup_low") < speedup);
			CU_ASSERT(number_in(finding, "speedup_high") > speedup);
		}
		free(cores);
	}
}

static void fixing_one_lock_never_beats_the_holds_of_another(void)
{
	for (unsigned seed = 0; seed < SEEDS / 2; seed++) {
		struct program program = draw_program(seed, FAULT_LOCK, 0);

		program.hold_ms[1] = program.hold_ms[0];
		program.hold_ms[0] += 1 + program.hold_ms[0] * (int)(1 + seed % 3) / 2;
		const json_t *summary = summarize(&program, "2");
		double wall_s = number_in(summary, "wall_s");
		double speedup = number_in(summary, "findings.0.predicted_speedup");

		CHECK_TEXT(summary, "findings.0.object", "first_lock");
		/* Snapshots see the holds only to within their own error. */
		CU_ASSERT(wall_s / speedup >= 0.9 * program.jobs * program.hold_ms[1] / 1e3);
		program.is_unlocked[0] = true;
		double measured = wall_s / simulate(&program, false);

		CU_ASSERT(number_is_near(summary, "findings.0.predicted_speedup", measured,
					 0.15 * measured));
	}
}

static void a_helper_changes_no_other_finding(void)
{
	for (unsigned seed = 0; seed < SEEDS; seed++) {
		struct program program = draw_program(seed, seed % FAULT_COUNT, 0);
		json_t *alone = json_incref(json_at(summarize(&program, "2"), "findings"));
		double speedup = number_in(alone, "0.predicted_speedup");

		program.helper = seed / FAULT_COUNT % 2 ? HELPER_BUSY : HELPER_IDLE;
		const json_t *summary = summarize(&program, "2");

		CHECK_TEXT(summary, "findings.0.cause", text_in(alone, "0.cause"));
		CHECK_TEXT(summary, "findings.0.function", text_in(alone, "0.function"));
		/* A busy one has a CPU more to itself, which a fix may borrow. */
		CU_ASSERT(number_is_near(summary, "findings.0.predicted_speedup", speedup,
					 1e-6 + (program.helper == HELPER_BUSY) * speedup /
							 program.cpus));
		json_decref(alone);
	}
}

static void doubling_threads_and_cpus_keeps_the_cause(void)
{
	static const char *const causes[] = {"serial", "contention", "imbalance",
					     "too_few_threads"};

	for (unsigned seed = 0; seed < 7 * FAULT_COUNT; seed++) {
		for (int doublings = 0; doublings < 2; doublings++) {
			struct program program = draw_program(seed, seed % FAULT_COUNT, doublings);

			CHECK_TEXT(summarize(&program, "2"), "findings.0.cause",
				   causes[seed % FAULT_COUNT]);
		}
	}
}

static void a_run_on_few_cpus_predicts_one_on_many(void)
{
	for (unsigned seed = 0; seed < SEEDS / 2; seed++) {
		struct program program = {4,
					  4,
					  256,
					  .load_ms = (int)(seed % 4) * 100,
					  .compute_ms = 20,
					  .hold_ms = {(int)(seed % 5)}};
		const json_t *summary = summarize(&program, "16");
		double wall_s = number_in(summary, "wall_s");

		program.cpus = program.workers = 16;
		double measured = wall_s / simulate(&program, false);

		CU_ASSERT(
			number_is_near(summary, "projection.0.speedup", measured, 0.2 * measured));
		CHECK_HAS(text_in(summary, "projection_assumptions"), "(4 at a time). A run");
	}
}

RUN_SUITE("model", TEST(no_edit_gains_nothing_and_no_gain_passes_the_cpus),
	  TEST(fixing_one_lock_never_beats_the_holds_of_another),
	  TEST(a_helper_changes_no_other_finding), TEST(doubling_threads_and_cpus_keeps_the_cause),
	  TEST(a_run_on_few_cpus_predicts_one_on_many))
