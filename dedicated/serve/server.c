#include "dedicated/serve/server.h"

#include "dedicated/sample/cycles.h"
#include "dedicated/sample/window.h"
#include "dedicated/serve/children.h"
#include "dedicated/serve/events.h"
#include "dedicated/serve/inherited.h"
#include "dedicated/serve/shell.h"

#include <signal.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/signalfd.h>
#include <unistd.h>

/* How long a program has to load libqprof, before its threads are followed without it. */
#define ADOPTION_NS (10 * NS_PER_MS)
/* A linked program has loaded it, and is silent for this long only if it could not register. */
#define LINKED_ADOPTION_NS NS_PER_S
/* How long a child that was spawned just before its parent's exit has to register. */
#define ORPHAN_NS (250 * NS_PER_MS)
/* While threads end quickly, their records are collected this often. */
#define DRAIN_NS (20 * NS_PER_MS)
/* So many threads that end between two looks are a reason to look again soon. */
#define BRISK_EXITS 32

struct loop {
	struct server *server;
	int events_fd;
	struct watch watch;
	struct schedule schedule;
	struct saving saving;
	struct samplers samplers;
	struct stderr_loan loan;
	struct child_search children;
	bool is_attached;
	bool has_told_of_deadlock;
	bool is_leaving; /* the program that it has attached to */

	/* Moments, or 0 for never. */
	uint64_t adopt_ns; /* to follow a program that has not loaded libqprof */
	uint64_t heartbeat_ns;
	uint64_t drain_ns;
	uint64_t exits_drained;
};

static void watch_signals(int events_fd)
{
	sigset_t signals;

	sigemptyset(&signals);
	sigaddset(&signals, SIGTERM);
	sigaddset(&signals, SIGINT);
	sigaddset(&signals, SIGHUP);

	int fd = signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK);

	events_add(events_fd, fd, SOURCE_SIGNALS, fd);
}

static void begin(struct loop *loop, pid_t program, pid_t launcher)
{
	struct server *server = loop->server;

	loop->events_fd = epoll_create1(EPOLL_CLOEXEC);
	server->recording.launched_ns = launcher ? now_ns() : 0;
	loop->adopt_ns = now_ns() + (launcher ? ADOPTION_NS : LINKED_ADOPTION_NS);
	schedule_begin(&loop->schedule, &server->settings, &server->recording);
	saving_begin(&loop->saving, loop->events_fd, &server->settings, &server->recording,
		     &server->output, &server->launch);
	requests_begin(&server->requests, loop->events_fd, &loop->watch, &loop->schedule,
		       &loop->saving);
	watch_signals(loop->events_fd);
	watch_begin(&loop->watch, loop->events_fd, &server->recording, program, launcher);
	if (loop->is_attached) {
		watch_add_image(&loop->watch, program, -1);
		children_follow(&loop->children, &loop->watch, now_ns());
	} else {
		stderr_loan_begin(&loop->loan, program);
	}
	samplers_start(&loop->samplers, &server->recording, &server->placement,
		       server->dedicated_cpus.items, server->dedicated_cpus.count,
		       server->settings.rate_hz);
}

static void handle(struct loop *loop, enum event_source source, int number)
{
	struct requests *requests = &loop->server->requests;
	struct signalfd_siginfo info;

	switch (source) {
	case SOURCE_LISTENER:
		requests_accept(requests);
		break;
	case SOURCE_CONNECTION:
		requests_read(requests);
		break;
	case SOURCE_PROCESS:
		watch_note_death(&loop->watch, number);
		break;
	case SOURCE_SIGNALS:
		if (read(number, &info, sizeof(info)) <= 0 || loop->saving.is_final)
			break;
		loop->is_leaving = loop->is_attached;
		/* A scheduler is about to kill everything; the program may outlast this warning. */
		if (!loop->is_leaving)
			saving_request_checkpoint(&loop->saving);
		break;
	case SOURCE_WRITER:
		saving_finish(&loop->saving);
		break;
	}
}

/* Snapshots can be too far apart to empty the ring of ended threads before it overflows. */
static void drain_exits(struct loop *loop, uint64_t time_ns)
{
	struct recording *recording = &loop->server->recording;

	pthread_mutex_lock(&recording->lock);
	recording_catch_up(recording);
	if (recording->exits_collected > loop->exits_drained + BRISK_EXITS)
		loop->drain_ns = time_ns + DRAIN_NS;
	loop->exits_drained = recording->exits_collected;
	pthread_mutex_unlock(&recording->lock);
}

/* Whoever attaches to a hung program should not have to guess how long to wait. */
static void tell_of_deadlock(struct loop *loop)
{
	struct server *server = loop->server;
	tid_list cycle = {0};

	pthread_mutex_lock(&server->recording.lock);
	cycles_find(&server->recording, &cycle);
	pthread_mutex_unlock(&server->recording.lock);
	if (!cycle.count)
		return;

	char *path = shell_word(server->output.shown_path);

	fprintf(stderr, "qprof: deadlock: thread %d", cycle.items[0]);
	for (size_t i = 1; i <= cycle.count; i++)
		fprintf(stderr, "%s waits for %d", i > 1 ? ", which" : "",
			cycle.items[i % cycle.count]);
	if (server->output.stream) {
		fputc('\n', stderr);
	} else {
		fprintf(stderr, "; see the locks with: qprof-dump %s\n", path);
		saving_request_checkpoint(&loop->saving);
	}
	loop->has_told_of_deadlock = true;
	free(path);
	free(cycle.items);
}

static void keep_appointments(struct loop *loop, uint64_t time_ns)
{
	struct watch *watch = &loop->watch;

	if (watch->program_has_image || watch->program_has_ended)
		loop->adopt_ns = 0;
	if (watch->program_has_ended)
		loop->loan.look_ns = 0;
	if (is_due(&loop->adopt_ns, time_ns))
		watch_add_image(watch, watch->program, -1);
	if (loop->is_attached && is_due(&loop->schedule.stop_ns, time_ns))
		loop->is_leaving = true;
	if (schedule_keep(&loop->schedule, time_ns))
		saving_request(&loop->saving, -1);
	children_follow(&loop->children, watch, time_ns);
	stderr_loan_review(&loop->loan, time_ns);
	if (is_due(&loop->drain_ns, time_ns) || (!loop->drain_ns && time_ns >= loop->heartbeat_ns))
		drain_exits(loop, time_ns);
	if (time_ns >= loop->heartbeat_ns) {
		loop->heartbeat_ns = time_ns + HEARTBEAT_MS * NS_PER_MS;
		saving_send_heartbeats(&loop->saving);
		watch_poll(watch);
		if (loop->is_attached && !loop->has_told_of_deadlock &&
		    !loop->server->settings.quiet && !loop->server->recording.is_live)
			tell_of_deadlock(loop);
	}
}

static int timeout_ms(const struct loop *loop, uint64_t time_ns)
{
	const uint64_t moments_ns[] = {loop->adopt_ns,         loop->schedule.start_ns,
				       loop->schedule.stop_ns, loop->drain_ns,
				       loop->loan.look_ns,     loop->children.look_ns};
	uint64_t next_ns = loop->heartbeat_ns;
	uint64_t orphans_ns = loop->server->recording.orphaned_ns + ORPHAN_NS;

	if (watch_has_gone(&loop->watch))
		return 0;
	if (orphans_ns > time_ns && orphans_ns < next_ns)
		next_ns = orphans_ns;
	for (size_t i = 0; i < ARRAY_LENGTH(moments_ns) && !loop->saving.is_final; i++) {
		if (moments_ns[i] && moments_ns[i] < next_ns)
			next_ns = moments_ns[i];
	}
	return milliseconds_until(next_ns, time_ns);
}

static bool expects_orphans(const struct loop *loop)
{
	uint64_t orphaned_ns = loop->server->recording.orphaned_ns;

	return !loop->watch.processes.count && orphaned_ns && now_ns() < orphaned_ns + ORPHAN_NS;
}

static bool all_have_ended(struct loop *loop)
{
	if (loop->watch.processes.count || loop->watch.expects_status)
		return false;
	requests_accept(&loop->server->requests);
	return !loop->watch.processes.count && !expects_orphans(loop) &&
	       !requests_are_expected(&loop->server->requests);
}

static void leave_if_due(struct loop *loop)
{
	if (!loop->is_leaving && !(loop->is_attached && loop->watch.program_has_ended))
		return;
	samplers_stop(&loop->samplers);
	pthread_mutex_lock(&loop->server->recording.lock);
	window_close(&loop->server->recording);
	pthread_mutex_unlock(&loop->server->recording.lock);
	watch_leave(&loop->watch);
}

static void save_if_due(struct loop *loop)
{
	const struct watch *watch = &loop->watch;
	struct saving *saving = &loop->saving;

	/* A linked program that died sent no word, and its daemons may run on. */
	if (watch->program_has_ended && !watch->expects_status && !saving->farewell_write)
		saving_request_farewell(saving, -1);

	bool is_over = all_have_ended(loop) || watch->never_ran;

	/* If no orphan comes, the profile that the launcher waits for should be the final one. */
	if (saving->is_writing || expects_orphans(loop))
		return;
	if (!is_over) {
		pid_t daemon = watch->program_has_ended ? watch_find_living(watch) : 0;

		/* A child that has only just gone is no daemon, and the final profile is next. */
		if (daemon || !watch->program_has_ended || !watch_has_gone(watch))
			saving_advance(saving, daemon);
		return;
	}
	samplers_stop(&loop->samplers);
	if (watch->never_ran)
		saving_cancel(saving);
	else
		saving_begin_final(saving, watch->end, watch->status);
}

static void end_unsaved_if_due(struct loop *loop)
{
	struct server *server = loop->server;

	if (!loop->watch.program_has_ended)
		return;
	pthread_mutex_lock(&server->recording.lock);
	server->launch.end = loop->watch.end;
	server->launch.status = loop->watch.status;
	pthread_mutex_unlock(&server->recording.lock);
	loop->saving.is_final = true;
}

bool server_run(struct server *server, pid_t program, pid_t launcher)
{
	static struct loop loop;

	loop.server = server;
	loop.is_attached = server->recording.facts.is_attached;
	begin(&loop, program, launcher);
	while (!loop.saving.is_final || loop.saving.is_writing) {
		struct epoll_event events[64];
		int count = epoll_wait(loop.events_fd, events, ARRAY_LENGTH(events),
				       timeout_ms(&loop, now_ns()));

		for (int i = 0; i < count; i++)
			handle(&loop, events[i].data.u64 >> 32, (int)(uint32_t)events[i].data.u64);
		if (count >= 0 && count < (int)ARRAY_LENGTH(events))
			watch_end_round(&loop.watch);
		if (loop.saving.is_final) {
			saving_send_heartbeats(&loop.saving);
			loop.heartbeat_ns = now_ns() + HEARTBEAT_MS * NS_PER_MS;
		} else {
			keep_appointments(&loop, now_ns());
			leave_if_due(&loop);
			if (server->recording.is_live)
				end_unsaved_if_due(&loop);
			else
				save_if_due(&loop);
		}
	}
	return !loop.saving.write_error;
}
