/*
 * Sleeps stand for its work, so that other load changes little. Two threads call a backend each,
 * then three take turns at a lock. The function that its argument names takes half as long.
 */
#include "bench/support.h"

#include <unistd.h>

static pthread_mutex_t session_lock;
static const char *faster = "";
static double held_s; /* under session_lock */

#define TAKE_MS(milliseconds)                                                                      \
	do {                                                                                       \
		usleep((milliseconds) * (strcmp(faster, __func__) == 0 ? 500 : 1000));             \
		KEEP();                                                                            \
	} while (0)

NOT_INLINED static void query_prices(void)
{
	TAKE_MS(150);
}

NOT_INLINED static void query_stock(void)
{
	TAKE_MS(150);
}

NOT_INLINED static void save_session(void)
{
	TAKE_MS(100);
}

static void *query(void *index)
{
	if (index_of(index) == 0)
		query_prices();
	else
		query_stock();
	KEEP();
	return NULL;
}

static void *check_out(void *unused)
{
	pthread_mutex_lock(&session_lock);
	double taken_s = now_s();

	save_session();
	held_s += now_s() - taken_s;
	pthread_mutex_unlock(&session_lock);
	return unused;
}

int main(int argc, char **argv)
{
	double start_s = now_s();

	if (argc > 1)
		faster = argv[1];
	pthread_mutex_init(&session_lock, NULL);
	team_run(2, query);
	team_run(3, check_out);
	report("held_s", held_s);
	return report_elapsed(start_s);
}
