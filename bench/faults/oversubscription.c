/* Six threads a CPU spin for a lock whose holder is preempted. Fixed: one thread a CPU. */
#include "bench/faults/fault.h"

static pthread_spinlock_t result_lock;
static long jobs;

static void evaluate(void)
{
	COMPUTE(40);
}

static void store_result(void)
{
	pthread_spin_lock(&result_lock);
	COMPUTE(4);
	pthread_spin_unlock(&result_lock);
}

static void *work(void *unused)
{
	while (take_one(&jobs)) {
		evaluate();
		store_result();
	}
	return unused;
}

static void run(void)
{
	pthread_spin_init(&result_lock, PTHREAD_PROCESS_PRIVATE);
	/* Convoys form by chance, so a shorter run varies too much. */
	jobs = 25000L * cpus;
	team_run(fixed ? cpus : 6 * cpus, work);
}
