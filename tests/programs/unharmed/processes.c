/* Ways to start, change and end a process. */
#include "unharmed.h"

#include <fcntl.h>
#include <grp.h>
#include <link.h>
#include <sched.h>
#include <spawn.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#define NOBODY 65534

static char *helper_command[] = {"/proc/self/exe", "helper", NULL};

static long helper(void)
{
	tally(100);
	_exit(0);
}

static long plain(void)
{
	tally(7);
	return 0;
}

static void *tally_in_thread(void *count)
{
	tally((long)count);
	return NULL;
}

static REAL_CALL long forks(void)
{
	tally(1);
	for (int i = 0; i < 3; i++) {
		pid_t child = i ? fork() : _Fork();

		if (child == 0) {
			join_thread(start_thread(tally_in_thread, (void *)10));
			culprit(DELAY_S / 2);
			exit(i);
		}
		CHECK(exit_code_of(child) == i);
	}
	tally(1);
	return 0;
}

static int keep_the_loaders_lock(struct dl_phdr_info *info, size_t size, void *unused)
{
	(void)info, (void)size, (void)unused;
	reach_step(1);
	await_step(2);
	return 1;
}

static void *list_modules(void *unused)
{
	dl_iterate_phdr(keep_the_loaders_lock, NULL);
	return unused;
}

/* The child inherits that lock, with no thread to release it. */
static long fork_beside_the_loader(void)
{
	pthread_t lister = start_thread(list_modules, NULL);

	await_step(1);

	pid_t child = fork();

	if (child == 0) {
		alarm(5);
		tally(3);
		exit(0);
	}
	reach_step(2);
	join_thread(lister);
	return exit_code_of(child);
}

static void *fork_often(void *unused)
{
	for (int i = 0; i < 20; i++) {
		pid_t child = fork();

		if (child == 0) {
			execv(helper_command[0], helper_command);
			_exit(1);
		}
		CHECK(exit_code_of(child) == 0);
	}
	return unused;
}

static long forks_and_execs(void)
{
	pthread_t threads[4];

	for (size_t i = 0; i < LENGTH(threads); i++)
		threads[i] = start_thread(fork_often, NULL);
	for (size_t i = 0; i < LENGTH(threads); i++)
		join_thread(threads[i]);
	return 0;
}

static REAL_CALL void vfork_and_run(const char *path)
{
	pid_t child = vfork(); /* NOLINT: it is what is being tested */

	if (child == 0) {
		execv(path, helper_command);
		_exit(3);
	}
	printf("%d ", exit_code_of(child));
}

static long vforks(void)
{
	vfork_and_run(helper_command[0]);
	vfork_and_run("/no/such/program");
	tally(1);
	culprit(DELAY_S);
	return 0;
}

static pid_t spawn(char **command)
{
	pid_t child;

	CHECK(posix_spawn(&child, command[0], NULL, NULL, command, environ) == 0);
	return child;
}

static long spawns(void)
{
	for (int i = 0; i < 3; i++)
		CHECK(exit_code_of(spawn(helper_command)) == 0);
	tally(1);
	return WEXITSTATUS(system("exit 4")); /* NOLINT: it is what is being tested */
}

static long becomes_helper(void)
{
	tally(1);
	return execv(helper_command[0], helper_command);
}

static long becomes_unprofiled(void)
{
	tally(7);
	return execve("/bin/sleep", (char *[]){"sleep", "0.01", NULL}, (char *[]){NULL});
}

static long serve(void)
{
	wait_for_the_test();
	tally(10);
	exit(0);
}

static long daemonizes(void)
{
	tally(1);
	CHECK(daemon(1, 1) == 0);
	return serve();
}

/* It is gone before the daemon has loaded a single library. */
static long spawns_a_daemon(void)
{
	tally(1);
	spawn((char *[]){helper_command[0], "serve", NULL});
	_exit(0);
}

static long underscore_exit(void)
{
	tally(7);
	_exit(5);
}

static long quickly_exits(void)
{
	tally(7);
	quick_exit(5);
}

static long exits_by_system_call(void)
{
	tally(7);
	return syscall(SYS_exit_group, 5);
}

static void *tally_for_ever(void *unused)
{
	for (;;)
		join_thread(start_thread(tally_in_thread, (void *)100));
	return unused;
}

static long exits_among_threads(void)
{
	start_thread(tally_for_ever, NULL);
	start_thread(tally_for_ever, NULL);
	culprit(DELAY_S / 2);
	return 0;
}

static long closes_everything(void)
{
	for (int fd = 0; fd < 1024; fd++)
		close(fd);
	for (int fd = 0; fd < 16; fd++)
		CHECK(open("own", O_WRONLY | O_CREAT | O_APPEND, 0666) == fd);
	join_thread(start_thread(tally_in_thread, (void *)7));
	CHECK(exit_code_of(spawn(helper_command)) == 0);
	for (int fd = 0; fd < 16; fd++)
		CHECK(write(fd, "x", 1) == 1);
	exit(0);
}

static long runs_out_of_descriptors(void)
{
	CHECK(setrlimit(RLIMIT_NOFILE, &(struct rlimit){3, 3}) == 0);
	join_thread(start_thread(tally_in_thread, (void *)7));

	pid_t child = fork();

	if (child == 0)
		_exit(6);
	return exit_code_of(child);
}

static long changes_directory(void)
{
	tally(7);
	return chdir("/");
}

static void *work_until_step(void *unused)
{
	await_step(1);
	return unused;
}

/* libc passes the change to each thread with the signal that also takes stack samples. */
static long drops_privileges(void)
{
	pthread_t worker = start_thread(work_until_step, NULL);

	for (int i = 0; i < 20; i++)
		CHECK(seteuid(NOBODY) == 0 && seteuid(0) == 0);
	CHECK(chroot(".") == 0 && setgroups(0, NULL) == 0);
	CHECK(setgid(NOBODY) == 0 && setuid(NOBODY) == 0);
	reach_step(1);
	join_thread(worker);
	culprit(DELAY_S);

	pid_t child = fork();

	tally(7);
	if (child == 0)
		_exit(0);
	return exit_code_of(child);
}

/* Returns how many children there were: one, and the orphan that it leaves. */
static long reaps(void)
{
	long children = 0;

	if (fork() == 0) {
		fork();
		tally(3);
		_exit(0);
	}
	while (wait(NULL) > 0)
		children++;
	tally(1);
	culprit(DELAY_S);
	return children;
}

static long subreaper(void)
{
	CHECK(prctl(PR_SET_CHILD_SUBREAPER, 1) == 0);
	return reaps();
}

static long unshares(void)
{
	tally(7);
	return unshare(CLONE_NEWUSER) == 0 ? 0 : errno;
}

RUN_SCENARIOS(SCENARIO(helper), SCENARIO(plain), SCENARIO(forks), SCENARIO(fork_beside_the_loader),
	      SCENARIO(forks_and_execs), SCENARIO(vforks), SCENARIO(spawns),
	      SCENARIO(becomes_helper), SCENARIO(becomes_unprofiled), SCENARIO(serve),
	      SCENARIO(daemonizes), SCENARIO(spawns_a_daemon), SCENARIO(underscore_exit),
	      SCENARIO(quickly_exits), SCENARIO(exits_by_system_call),
	      SCENARIO(exits_among_threads), SCENARIO(closes_everything),
	      SCENARIO(runs_out_of_descriptors), SCENARIO(changes_directory),
	      SCENARIO(drops_privileges), SCENARIO(reaps), SCENARIO(subreaper), SCENARIO(unshares))
