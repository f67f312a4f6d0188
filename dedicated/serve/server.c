#include "dedicated/serve/server.h"

#include "dedicated/serve/requests.h"
#include "dedicated/serve/saving.h"
#include "dedicated/serve/watch.h"

#include <signal.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/signalfd.h>
#include <sys/syscall.h>
#include <unistd.h>

#define FIRST_CHECKPOINT_NS (10 * NS_PER_S)
/* How long a program has to load libqprof, before its threads are followed without it. */
#define ADOPTION_NS (10 * NS_PER_MS)
/* How long a connection may stay silent and still keep the sampler from ending. */
#define SILENCE_NS (2 * NS_PER_S)
/* How long a child that was spawned just before its parent's exit has to register. */
#define ORPHAN_NS (250 * NS_PER_MS)
/* While threads end quickly, their records are collected this often. */
#define DRAIN_NS (20 * NS_PER_MS)

static void watch_signals(struct server *server)
{
	sigset_t signals;

	sigemptyset(&signals);
	sigaddset(&signals, SIGTERM);
	sigaddset(&signals, SIGINT);
	sigaddset(&signals, SIGHUP);

	int fd = signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK);

	watch_fd(server, fd, SOURCE_SIGNALS, fd);
}

static void begin(struct server *server)
{
	uint64_t time_ns = now_ns();

	server->epoll_fd = epoll_create1(EPOLL_CLOEXEC);
	server->written_fd = eventfd(0, EFD_CLOEXEC);
	server->launcher = server->expects_status ? getppid() : 0;
	server->status = -1;
	server->recording.launched_ns = server->expects_status ? time_ns : 0;
	server->adopt_ns = time_ns + ADOPTION_NS;
	server->checkpoint_ns = time_ns + FIRST_CHECKPOINT_NS;
	if (server->settings.delay_ns && !server->settings.paused)
		server->start_ns = time_ns + server->settings.delay_ns;
	if (server->settings.duration_ns && !server->recording.is_stopped)
		server->stop_ns = time_ns + server->settings.duration_ns;
	watch_fd(server, server->listener_fd, SOURCE_LISTENER, 0);
	watch_fd(server, server->written_fd, SOURCE_WRITER, 0);
	watch_signals(server);
	watch_process(server, server->program);
	samplers_start(&server->samplers, &server->recording, &server->placement,
		       server->dedicated_cpus.items, server->dedicated_cpus.count,
		       server->settings.rate_hz);
}

static void handle(struct server *server, enum source source, int number)
{
	struct signalfd_siginfo info;

	switch (source) {
	case SOURCE_LISTENER:
		requests_accept(server);
		break;
	case SOURCE_CONNECTION:
		server->connections -= request_serve(server, number);
		break;
	case SOURCE_PROCESS:
		/* It may have registered just before it died. */
		requests_accept(server);
		watch_note_death(server, number);
		break;
	case SOURCE_SIGNALS:
		/* A scheduler is about to kill everything; the program may outlast this warning. */
		if (read(number, &info, sizeof(info)) > 0)
			saving_request(server, -1, false);
		break;
	case SOURCE_WRITER:
		saving_finish(server);
		break;
	}
}

static bool is_due(uint64_t *moment_ns, uint64_t time_ns)
{
	if (!*moment_ns || *moment_ns > time_ns)
		return false;
	*moment_ns = 0;
	return true;
}

/* Snapshots can be too far apart to empty the ring of ended threads before it overflows. */
static void drain_exits(struct server *server, uint64_t time_ns)
{
	struct recording *recording = &server->recording;

	pthread_mutex_lock(&recording->lock);
	recording_catch_up(recording);
	if (recording->exits_collected > server->exits_drained + EXIT_RING / 64)
		server->drain_ns = time_ns + DRAIN_NS;
	server->exits_drained = recording->exits_collected;
	pthread_mutex_unlock(&recording->lock);
}

static void keep_appointments(struct server *server, uint64_t time_ns)
{
	if (is_due(&server->adopt_ns, time_ns)) {
		pthread_mutex_lock(&server->recording.lock);
		recording_add_image(&server->recording, server->program, -1);
		pthread_mutex_unlock(&server->recording.lock);
	}
	if (is_due(&server->start_ns, time_ns))
		request_set_stopped(server, false);
	if (is_due(&server->stop_ns, time_ns)) {
		request_set_stopped(server, true);
		saving_request(server, -1, false);
	}
	if (is_due(&server->checkpoint_ns, time_ns))
		saving_request(server, -1, false);
	if (is_due(&server->drain_ns, time_ns) ||
	    (!server->drain_ns && time_ns >= server->heartbeat_ns))
		drain_exits(server, time_ns);
	if (time_ns >= server->heartbeat_ns) {
		server->heartbeat_ns = time_ns + HEARTBEAT_MS * NS_PER_MS;
		saving_send_heartbeats(server);
		watch_poll(server);
		if (server->launcher && getppid() != server->launcher)
			server->expects_status = false;
	}
}

static int timeout_ms(const struct server *server, uint64_t time_ns)
{
	const uint64_t moments_ns[] = {server->adopt_ns, server->start_ns, server->stop_ns,
				       server->drain_ns};
	uint64_t next_ns = server->heartbeat_ns;
	uint64_t orphans_ns = server->recording.orphaned_ns + ORPHAN_NS;

	if (orphans_ns > time_ns && orphans_ns < next_ns)
		next_ns = orphans_ns;
	for (size_t i = 0; i < ARRAY_LENGTH(moments_ns); i++) {
		if (moments_ns[i] && moments_ns[i] < next_ns)
			next_ns = moments_ns[i];
	}
	return next_ns > time_ns ? (int)((next_ns - time_ns) / NS_PER_MS) + 1 : 0;
}

static bool expects_orphans(const struct server *server)
{
	uint64_t orphaned_ns = server->recording.orphaned_ns;

	return !server->processes.count && orphaned_ns && now_ns() < orphaned_ns + ORPHAN_NS;
}

static bool all_have_ended(struct server *server)
{
	if (server->processes.count || server->expects_status)
		return false;
	requests_accept(server);
	return !server->processes.count && !expects_orphans(server) &&
	       (!server->connections || now_ns() > server->connected_ns + SILENCE_NS);
}

void server_run(struct server *server)
{
	begin(server);
	while (!server->is_final || server->is_writing) {
		struct epoll_event events[64];
		int count = epoll_wait(server->epoll_fd, events, ARRAY_LENGTH(events),
				       timeout_ms(server, now_ns()));

		for (int i = 0; i < count; i++)
			handle(server, events[i].data.u64 >> 32, (int)(uint32_t)events[i].data.u64);
		if (server->is_final) {
			saving_send_heartbeats(server);
			server->heartbeat_ns = now_ns() + HEARTBEAT_MS * NS_PER_MS;
			continue;
		}
		keep_appointments(server, now_ns());
		/* A linked program that died sent no word, and its daemons may run on. */
		if (server->program_has_ended && !server->expects_status &&
		    !server->farewell_write) {
			saving_request(server, -1, false);
			server->farewell_write = server->writes_wanted;
		}

		bool is_final = all_have_ended(server);

		/* If none comes, the profile that the launcher waits for should be the final one.
		 */
		if (!expects_orphans(server))
			saving_advance(server, is_final);
	}
}
