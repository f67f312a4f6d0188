/* Processes that start, and wait for, one another. Threads are named for the test to find. */
#include "tests/programs/unharmed/unharmed.h"

#include <fcntl.h>
#include <netinet/in.h>
#include <poll.h>
#include <spawn.h>
#include <sys/epoll.h>
#include <sys/select.h>
#include <sys/sem.h>
#include <sys/socket.h>
#include <sys/stat.h>

#define WAIT_US 400000

static int own_end = -1;
static int far_end = -1;

static void become(const char *name)
{
	pthread_setname_np(pthread_self(), name);
}

static pid_t start_process(const char *name, void (*run)(void))
{
	pid_t child = fork();

	if (child)
		return child;
	become(name);
	run();
	exit(0);
}

static void linger(void)
{
	usleep(WAIT_US);
}

static void take_byte(int fd)
{
	CHECK(read(fd, &(char){0}, 1) == 1);
}

static void write_late(void)
{
	close(own_end);
	linger();
	CHECK(write(far_end, "x", 1) == 1);
}

static void read_late(void)
{
	char bytes[4096];

	close(own_end);
	linger();
	while (read(far_end, bytes, sizeof(bytes)) > 0)
		continue;
}

/* Beside the peer there is a child that holds nothing, and must not be taken for it. */
static long meet(void (*peer)(void), void (*wait_for_it)(void))
{
	pid_t child = start_process("peer", peer);

	close(far_end);

	pid_t bystander = fork();

	if (!bystander) {
		close(own_end);
		become("bystander");
		linger();
		exit(0);
	}
	wait_for_it();
	close(own_end);
	return exit_code_of(child) + exit_code_of(bystander);
}

static void by_read(void)
{
	take_byte(own_end);
}

static void by_write(void)
{
	static char bytes[16 << 20];

	CHECK(write(own_end, bytes, sizeof(bytes)) == sizeof(bytes));
}

static void by_poll(void)
{
	CHECK(poll(&(struct pollfd){own_end, POLLIN, 0}, 1, -1) == 1);
}

static void by_wide_poll(void)
{
	struct pollfd polled[20];

	for (size_t i = 0; i < LENGTH(polled); i++)
		polled[i] = (struct pollfd){i == 17 ? own_end : epoll_create1(0), POLLIN, 0};
	CHECK(poll(polled, LENGTH(polled), -1) == 1);
}

static void by_select(void)
{
	fd_set set;

	FD_ZERO(&set);
	FD_SET(own_end, &set);
	CHECK(select(own_end + 1, &set, NULL, NULL, NULL) == 1);
}

static void by_epoll(void)
{
	struct epoll_event event = {.events = EPOLLIN};
	int set = epoll_create1(0);

	CHECK(epoll_ctl(set, EPOLL_CTL_ADD, own_end, &event) == 0);
	CHECK(epoll_wait(set, &event, 1, -1) == 1);
}

static void open_pipe(int own)
{
	int ends[2];

	CHECK(pipe(ends) == 0);
	own_end = ends[own];
	far_end = ends[!own];
}

static void open_fifo(void)
{
	CHECK(mkfifo("fifo", 0600) == 0);
	far_end = open("fifo", O_RDWR);
	own_end = open("fifo", O_RDONLY);
}

static void open_unix(void)
{
	int ends[2];

	CHECK(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0);
	own_end = ends[0];
	far_end = ends[1];
}

static void open_tcp(void)
{
	struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
	socklen_t bytes = sizeof(address);
	int listener = socket(AF_INET, SOCK_STREAM, 0);

	own_end = socket(AF_INET, SOCK_STREAM, 0);
	CHECK(bind(listener, (void *)&address, bytes) == 0 && listen(listener, 1) == 0);
	CHECK(getsockname(listener, (void *)&address, &bytes) == 0);
	CHECK(connect(own_end, (void *)&address, bytes) == 0);
	far_end = accept(listener, NULL, NULL);
	close(listener);
}

#define MEETING(name, open, peer, wait_for_it)                                                     \
	static long name(void)                                                                     \
	{                                                                                          \
		open;                                                                              \
		return meet(peer, wait_for_it);                                                    \
	}

static void *write_bytes_late(void *unused)
{
	become("writer");
	linger();
	CHECK(write(far_end, "x", 1) == 1);
	return unused;
}

static void *take_request(void *unused)
{
	become("handler");
	take_byte(far_end);
	linger();
	CHECK(write(far_end, "x", 1) == 1);
	return unused;
}

static void write_on_a_thread(void)
{
	close(own_end);
	join_thread(start_thread(write_bytes_late, NULL));
}

static void answer_on_a_thread(void)
{
	close(own_end);
	join_thread(start_thread(take_request, NULL));
}

static void by_request(void)
{
	usleep(WAIT_US / 2);
	CHECK(write(own_end, "?", 1) == 1);
	take_byte(own_end);
}

static void hand_down(void)
{
	close(own_end);
	exit_code_of(start_process("heir", write_late));
}

MEETING(reads_pipe, open_pipe(0), write_late, by_read)
MEETING(reads_fifo, open_fifo(), write_late, by_read)
MEETING(reads_unix, open_unix(), write_late, by_read)
MEETING(reads_tcp, open_tcp(), write_late, by_read)
MEETING(fills_pipe, open_pipe(1), read_late, by_write)
MEETING(fills_unix, open_unix(), read_late, by_write)
MEETING(polls, open_pipe(0), write_late, by_poll)
MEETING(polls_many, open_unix(), write_late, by_wide_poll)
MEETING(selects, open_tcp(), write_late, by_select)
MEETING(epolls, open_unix(), write_late, by_epoll)
MEETING(reads_from_threads, open_pipe(0), write_on_a_thread, by_read)
MEETING(asks_a_thread, open_unix(), answer_on_a_thread, by_request)
MEETING(reads_from_an_heir, open_pipe(0), hand_down, by_read)

static void *work_and_write(void *unused)
{
	become("colleague");
	for (clock_t start = clock(); clock() - start < CLOCKS_PER_SEC / 4;)
		continue;
	CHECK(write(far_end, "x", 1) == 1);
	return unused;
}

static void *work_and_post(void *set)
{
	work_and_write(NULL);
	CHECK(semop(*(int *)set, &(struct sembuf){.sem_op = 1}, 1) == 0);
	return NULL;
}

static long awaits_a_kernel_semaphore(void)
{
	int set = semget(IPC_PRIVATE, 1, S_IRUSR | S_IWUSR);
	pthread_t thread;

	open_pipe(0);
	CHECK(pthread_create(&thread, NULL, work_and_post, &set) == 0);
	CHECK(semop(set, &(struct sembuf){.sem_op = -1}, 1) == 0);
	return pthread_join(thread, NULL) || semctl(set, 0, IPC_RMID);
}

static long reads_from_a_colleague(void)
{
	pthread_t thread;

	open_pipe(0);
	CHECK(pthread_create(&thread, NULL, work_and_write, NULL) == 0);
	take_byte(own_end);
	return pthread_join(thread, NULL);
}

static void watch_for_death(void)
{
	close(far_end);
	poll((struct pollfd[]){{own_end, POLLIN, 0}, {epoll_create1(0), POLLIN, 0}}, 2,
	     WAIT_US / 1000);
}

static long idles_beside_a_watcher(void)
{
	open_pipe(0);

	pid_t child = start_process("watcher", watch_for_death);

	poll(&(struct pollfd){epoll_create1(0), POLLIN, 0}, 1, WAIT_US / 1000);
	return exit_code_of(child);
}

static long waits_for_one_child(void)
{
	pid_t child = start_process("peer", linger);
	pid_t bystander = start_process("bystander", linger);

	return exit_code_of(child) + exit_code_of(bystander);
}

static long waits_for_any_child(void)
{
	start_process("peer", linger);
	start_process("bystander", linger);
	while (waitid(P_ALL, 0, &(siginfo_t){0}, WEXITED) == 0)
		continue;
	return 0;
}

static long waits_for_the_signal(void)
{
	sigset_t set;

	sigemptyset(&set);
	sigaddset(&set, SIGCHLD);
	sigprocmask(SIG_BLOCK, &set, NULL);

	pid_t child = start_process("peer", linger);

	CHECK(sigwaitinfo(&set, NULL) == SIGCHLD);
	return exit_code_of(child);
}

static void do_nothing(void)
{
}

static void *fork_a_child(void *unused)
{
	become("forker");
	exit_code_of(start_process("forked", do_nothing));
	return unused;
}

static void *start_the_forker(void *unused)
{
	become("starter");
	return join_thread(start_thread(fork_a_child, unused));
}

static long descends(void)
{
	pid_t child;

	CHECK(posix_spawnp(&child, "true", NULL, NULL, (char *[]){"true", "a b", "", NULL},
			   environ) == 0);
	exit_code_of(child);
	join_thread(start_thread(start_the_forker, NULL));
	return 0;
}

static void take_a_title(void)
{
	memset(program_invocation_name, 't', 5);
	program_invocation_name[5] = ':';
	linger();
}

static long retitles(void)
{
	return exit_code_of(start_process("titled", take_a_title));
}

RUN_SCENARIOS(SCENARIO(reads_pipe), SCENARIO(reads_fifo), SCENARIO(reads_unix), SCENARIO(reads_tcp),
	      SCENARIO(fills_pipe), SCENARIO(fills_unix), SCENARIO(polls), SCENARIO(polls_many),
	      SCENARIO(selects), SCENARIO(epolls), SCENARIO(reads_from_threads),
	      SCENARIO(asks_a_thread), SCENARIO(reads_from_an_heir),
	      SCENARIO(reads_from_a_colleague), SCENARIO(awaits_a_kernel_semaphore),
	      SCENARIO(idles_beside_a_watcher), SCENARIO(waits_for_one_child),
	      SCENARIO(waits_for_any_child), SCENARIO(waits_for_the_signal), SCENARIO(descends),
	      SCENARIO(retitles))
