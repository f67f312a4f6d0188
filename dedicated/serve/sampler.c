#include "dedicated/serve/sampler.h"

#include "dedicated/serve/server.h"

#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <malloc.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/random.h>
#include <sys/resource.h>
#include <unistd.h>

/* Nothing of the program's may be kept open or busy, and no signal meant for it may arrive. */
static void leave_the_program(void)
{
	static const int resources[] = {RLIMIT_NOFILE, RLIMIT_AS, RLIMIT_DATA};
	struct rlimit limit;
	sigset_t signals;

	sigfillset(&signals);
	sigprocmask(SIG_SETMASK, &signals, NULL);
	setsid();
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

/* The output may be one of these descriptors, as /dev/stdout or /dev/fd/63, so it is opened first.
 */
static void drop_inherited_files(const struct output *output, int greeting_fd)
{
	int output_fd = output->stream ? fileno(output->stream) : -1;
	int last_kept = output_fd > greeting_fd ? output_fd : greeting_fd;
	int null = open("/dev/null", O_RDWR);

	if (fcntl(STDERR_FILENO, F_GETFD) < 0)
		dup2(null, STDERR_FILENO);
	if (output_fd != STDIN_FILENO)
		dup2(null, STDIN_FILENO);
	if (output_fd != STDOUT_FILENO)
		dup2(null, STDOUT_FILENO);
	for (int fd = STDERR_FILENO + 1; fd < last_kept; fd++) {
		if (fd != output_fd && fd != greeting_fd)
			close(fd);
	}
	closefrom(last_kept + 1);
	if (chdir("/") != 0)
		warn("cannot leave the working directory");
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
	recording_init(&server->recording, cpus.items, cpus.count);
	free(cpus.items);
	server->recording.counts_faults = server->settings.events;
	server->recording.reads_stacks = server->settings.stacks;
	server->recording.is_stopped = server->settings.paused || server->settings.delay_ns;
}

static bool listen_for_processes(struct server *server, struct greeting *greeting)
{
	uint64_t random[2];
	struct sockaddr_un address;
	int on = 1;

	if (getentropy(random, sizeof(random)) != 0)
		return false;
	snprintf(server->secret, sizeof(server->secret), "%016" PRIx64, random[1]);
	snprintf(greeting->session, sizeof(greeting->session),
		 SESSION_NAME_PREFIX "%016" PRIx64 ":%s:%d:%d", random[0], server->secret, getpid(),
		 server->expects_status ? 0 : server->program);

	socklen_t length = session_address(&address, greeting->session);
	int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);

	server->listener_fd = fd;
	return fd >= 0 && setsockopt(fd, SOL_SOCKET, SO_PASSCRED, &on, sizeof(on)) == 0 &&
	       bind(fd, (struct sockaddr *)&address, length) == 0 && listen(fd, SOMAXCONN) == 0;
}

/* It proves the output writable, and keeps a reader from taking an old profile for this run's. */
static int write_empty_profile(struct server *server)
{
	struct facts facts;
	struct process_facts program = {.pid = server->program, .count = 1, .running = 1};

	facts_copy(&facts, &server->recording.facts);
	VECTOR_PUSH(&facts.processes, program);

	int error = output_replace(&server->output, &facts, &server->launch);

	facts_free(&facts);
	return error;
}

int sampler_main(const struct sampler_order *order)
{
	static struct server server;
	struct greeting greeting = {0};
	int greeting_fd = move_above_streams(order->greeting_fd);

	leave_the_program();
	spare_addresses();
	/* libdw frees a small block for each row of a line table; fast bins scatter the next table.
	 */
	mallopt(M_MXFAST, 0);
	if (!settings_read(&server.settings))
		return EXIT_QPROF_FAILED;
	server.program = order->program;
	server.expects_status = strcmp(order->mode, "record") == 0;
	server.launch = (struct launch){order->command,
					order->mode,
					server.settings.rank,
					order->scale,
					time(NULL),
					&server.placement,
					&server.recording.quota,
					END_RUNNING,
					-1};

	char *path = settings_output_path(&server.settings, order->program);

	errno = output_open(&server.output, path);
	if (errno)
		err(EXIT_QPROF_FAILED, "cannot write %s", path);
	server.shown_path = path;
	drop_inherited_files(&server.output, greeting_fd);
	if (!placement_init_here(&server.placement))
		return EXIT_QPROF_FAILED;
	reserve_cores(&server, &greeting);
	prepare_recording(&server, &greeting);
	if (!listen_for_processes(&server, &greeting))
		err(EXIT_QPROF_FAILED, "cannot make a socket for the program to reach the sampler");
	errno = write_empty_profile(&server);
	if (errno)
		err(EXIT_QPROF_FAILED, "cannot write %s", path);
	if (write(greeting_fd, &greeting, sizeof(greeting)) != sizeof(greeting))
		return EXIT_QPROF_FAILED;
	close(greeting_fd);
	server_run(&server);
	return server.write_error ? EXIT_QPROF_FAILED : EXIT_SUCCESS;
}
