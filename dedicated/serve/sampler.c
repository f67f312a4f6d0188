#include "dedicated/serve/sampler.h"

#include "dedicated/serve/inherited.h"
#include "dedicated/serve/server.h"
#include "dedicated/sources/outside/source.h"

#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <malloc.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

/* Nothing of the program's may be kept open or busy, and no signal meant for it may arrive. */
static void leave_the_program(void)
{
	sigset_t signals;

	sigfillset(&signals);
	sigprocmask(SIG_SETMASK, &signals, NULL);
	setsid();
}

static void raise_limits(void)
{
	static const int resources[] = {RLIMIT_NOFILE, RLIMIT_AS, RLIMIT_DATA, RLIMIT_MEMLOCK};
	struct rlimit limit;

	for (size_t i = 0; i < ARRAY_LENGTH(resources); i++) {
		if (getrlimit(resources[i], &limit) == 0)
			setrlimit(resources[i], &(struct rlimit){limit.rlim_max, limit.rlim_max});
	}
}

/* Under ulimit -v, the usual 8 MB of stack and 64 MB of heap for each thread may not fit. */
static void spare_addresses(void)
{
	struct rlimit limit;
	pthread_attr_t attributes;

	if (getrlimit(RLIMIT_AS, &limit) != 0 || limit.rlim_cur == RLIM_INFINITY)
		return;
	mallopt(M_ARENA_MAX, 1);
	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, 2 << 20);
	pthread_setattr_default_np(&attributes);
	pthread_attr_destroy(&attributes);
}

/* A pipe gets the number of a standard stream that is closed. */
static int move_above_streams(int fd)
{
	if (fd > STDERR_FILENO)
		return fd;

	int moved = fcntl(fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);

	close(fd);
	return moved;
}

static void reserve_cores(struct server *server, struct greeting *greeting)
{
	int wanted = server->settings.dedicate;
	int *cpus = xcalloc(wanted, sizeof(*cpus));
	int reserved = wanted ? placement_reserve(&server->placement, wanted, cpus) : 0;

	if (reserved < wanted)
		warnx("reserving %d of the %d cores asked for: the program keeps at least half",
		      reserved, wanted);
	for (int i = 0; i < reserved; i++)
		VECTOR_PUSH(&server->dedicated_cpus, cpus[i]);
	free(cpus);
	greeting->narrowed = reserved > 0;
	if (reserved)
		hwloc_set_cpubind(server->placement.topology, server->placement.reserved,
				  HWLOC_CPUBIND_THREAD);
}

static void prepare_recording(struct server *server, struct greeting *greeting)
{
	hwloc_const_bitmap_t program = server->placement.program;
	VECTOR(int32_t) cpus = {0};

	for (int cpu = hwloc_bitmap_first(program); cpu >= 0;
	     cpu = hwloc_bitmap_next(program, cpu)) {
		VECTOR_PUSH(&cpus, cpu);
		CPU_SET_S(cpu, sizeof(greeting->cpus), greeting->cpus);
	}
	recording_init(&server->recording, cpus.items, cpus.count, outside_source_open);
	server->recording.intervals.reserved = server->placement.reserved;
	free(cpus.items);
	server->recording.counts_faults = server->settings.events;
	server->recording.reads_stacks = server->settings.stacks;
	server->recording.is_stopped = server->settings.paused || server->settings.delay_ns;
}

static void open_output(struct server *server, pid_t program)
{
	char *path = settings_output_path(&server->settings, program);
	struct output *output = &server->output;

	errno = output_open(output, path);
	if (errno)
		err(EXIT_QPROF_FAILED, "cannot write %s", path);
	free(path);
}

/* Returns false, having said why. */
static bool get_ready(struct server *server, const struct sampler_order *order, int greeting_fd)
{
	struct greeting greeting = {0};

	errno = output_lease(&server->output, order->program, order->launcher);
	if (errno) {
		warn("cannot write %s", server->output.shown_path);
		return false;
	}
	if (!placement_init_here(&server->placement))
		return false;
	reserve_cores(server, &greeting);
	prepare_recording(server, &greeting);
	if (!requests_listen(&server->requests, order->launcher ? 0 : order->program,
			     greeting.session)) {
		warn("cannot make a socket for the program to reach the sampler");
		return false;
	}
	return write(greeting_fd, &greeting, sizeof(greeting)) == sizeof(greeting);
}

static bool prepare_process(struct server *server)
{
	raise_limits();
	spare_addresses();
	/* libdw frees a small block for each row of a line table; fast bins scatter the next table.
	 */
	mallopt(M_MXFAST, 0);
	return settings_read(&server->settings);
}

/* The event loop takes these from a signalfd, so no thread may be left to receive them. */
static void block_ending_signals(void)
{
	sigset_t signals;

	sigemptyset(&signals);
	sigaddset(&signals, SIGINT);
	sigaddset(&signals, SIGTERM);
	sigaddset(&signals, SIGHUP);
	sigaddset(&signals, SIGPIPE);
	sigprocmask(SIG_BLOCK, &signals, NULL);
}

static bool prepare_for_target(struct server *server, const struct target *target)
{
	struct greeting unsent = {0};

	block_ending_signals();
	if (!prepare_process(server) || !placement_init_for(&server->placement, target->cpus))
		return false;
	server->launch = (struct launch){.command = target->command,
					 .mode = "attach",
					 .rank = -1,
					 .started_unix_s = time(NULL),
					 .placement = &server->placement,
					 .end = END_RUNNING,
					 .status = -1,
					 .environment = target->environment};
	prepare_recording(server, &unsent);
	server->recording.facts.is_attached = true;
	return true;
}

bool sampler_prepare_live(struct server *server, const struct target *target)
{
	if (!prepare_for_target(server, target))
		return false;
	server->recording.is_live = true;
	server->requests.listener_fd = -1;
	server->recording.is_stopped = false;
	server->settings.delay_ns = server->settings.duration_ns = 0;
	return true;
}

static bool get_ready_to_attach(struct server *server)
{
	char session[SESSION_TEXT_BYTES];

	/* It is this process that has to end for the profile to be final. */
	errno = output_lease(&server->output, getpid(), 0);
	if (errno) {
		warn("cannot write %s", server->output.shown_path);
		return false;
	}
	if (!requests_listen(&server->requests, 0, session)) {
		warn("cannot make a socket for qprof stop, start and snapshot");
		return false;
	}
	requests_advertise(session);
	return true;
}

int sampler_attach(const struct target *target)
{
	static struct server server;

	if (!prepare_for_target(&server, target))
		return EXIT_QPROF_FAILED;
	open_output(&server, target->pid);
	if (!get_ready_to_attach(&server)) {
		output_close(&server.output, true);
		return EXIT_QPROF_FAILED;
	}
	target_warn(target, server.settings.stacks);
	if (!server.settings.quiet && !server.settings.duration_ns)
		warnx("recording process %d until it ends; Ctrl-C stops sooner", target->pid);
	return server_run(&server, target->pid, 0) ? EXIT_SUCCESS : EXIT_QPROF_FAILED;
}

int sampler_main(const struct sampler_order *order)
{
	static struct server server;
	int greeting_fd = move_above_streams(order->greeting_fd);

	inherited_fill_streams();
	leave_the_program();
	if (!prepare_process(&server))
		return EXIT_QPROF_FAILED;
	server.launch = (struct launch){order->command,       order->launcher ? "record" : "linked",
					server.settings.rank, order->scale,
					time(NULL),           &server.placement,
					END_RUNNING,          .status = -1};
	/* The output may be an inherited descriptor, as /dev/stdout or /dev/fd/63. */
	open_output(&server, order->program);
	inherited_drop_all(greeting_fd, server.output.stream ? fileno(server.output.stream) : -1);
	if (!get_ready(&server, order, greeting_fd)) {
		output_close(&server.output, true);
		return EXIT_QPROF_FAILED;
	}
	close(greeting_fd);
	return server_run(&server, order->program, order->launcher) ? EXIT_SUCCESS
								    : EXIT_QPROF_FAILED;
}
