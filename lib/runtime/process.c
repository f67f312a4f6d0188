#include "lib/runtime/process.h"

#include "lib/runtime/capture.h"
#include "lib/runtime/counters.h"
#include "lib/runtime/exit_key.h"
#include "lib/runtime/glibc_threads.h"
#include "lib/runtime/loading.h"
#include "lib/runtime/modules.h"
#include "lib/runtime/real.h"
#include "lib/runtime/region.h"
#include "lib/runtime/sandbox.h"
#include "lib/runtime/session.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/auxv.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

EXPORT int start_main(void *main, long argc, void *argv, void *init, void *fini, void *loader_fini,
		      void *stack_end) __asm__("__libc_start_main");

DECLARE_REAL_AS(start_main, __libc_start_main);
DECLARE_REAL(_exit);
DECLARE_REAL(daemon);
DECLARE_REAL(pthread_getaffinity_np);

static uint32_t bypassed;
/* The sampler may hear of a short process only when it has gone. */
static char command[COMMAND_BYTES];
static uint32_t command_bytes;
static pid_t last_described;
static __thread bool is_daemonizing;

static bool is_switched_off(const char *variable)
{
	const char *value = getenv(variable);

	return value && strcmp(value, "0") == 0;
}

static void read_command(void)
{
	long fd = raw_syscall(SYS_openat, AT_FDCWD, "/proc/self/cmdline", O_RDONLY | O_CLOEXEC);

	if (fd < 0)
		return;

	long bytes = raw_syscall(SYS_read, fd, command, sizeof(command));

	raw_syscall(SYS_close, fd);
	command_bytes = bytes > 0 ? bytes : 0;
}

void process_describe(void)
{
	region->parent_pid = last_described ?: (pid_t)raw_syscall(SYS_getppid);
	/* A forked child inherits this, and its parent may end before it could ask. */
	last_described = region->pid;
	memcpy(region->command, command, command_bytes);
	region->command_bytes = command_bytes;
	region->arguments = (uint64_t)main_stack_end;
	region->bypassed = bypassed;
	raw_syscall(SYS_prctl, PR_GET_NAME, region->comm);
	counters_publish_stage();
	modules_publish_layout();
}

static bool has_running_children(void)
{
	siginfo_t ended = {0};

	return raw_syscall(SYS_waitid, P_ALL, 0, &ended, WEXITED | WNOHANG | WNOWAIT) == 0 &&
	       !ended.si_pid;
}

static void finish(int wait_status)
{
	KEEP_ERRNO;

	if (region_is_own() && !LOAD(region->end_ns)) {
		if (local.thread != &detached)
			thread_publish_exit(local.thread);
		STORE(region->left_children, has_running_children());
		STORE(region->end_ns, sandbox_now_ns());
	}
	session_finish(wait_status);
}

static void finish_with(int exit_code)
{
	finish(W_EXITCODE(exit_code & 0xff, 0));
}

/* Registered before the loader's own handler, so it runs after every destructor. */
static void finish_at_exit(int exit_code, void *unused)
{
	(void)unused;
	finish_with(exit_code);
}

static void finish_at_quick_exit(void)
{
	finish(UNKNOWN_EXIT_CODE);
}

/* Sanitizers stand in front of the wrappers too, but pass each call on. */
static void find_bypassed_wrappers(void)
{
	void *hook = dlsym(RTLD_DEFAULT, "__cyg_profile_func_enter");
	void *lock = dlsym(RTLD_DEFAULT, "pthread_mutex_lock");

	if (!real_is_ours(hook))
		bypassed |= BYPASS_HOOKS;
	if (!real_is_ours(lock) && real_is_libc(lock))
		bypassed |= BYPASS_PTHREAD;
	if (!real_is_ours(dlvsym(RTLD_DEFAULT, "GOMP_barrier", "GOMP_1.0")))
		bypassed |= BYPASS_OPENMP;
}

COLD void process_start(void)
{
	static bool started;

	if (!glibc_has_clock())
		return;
	/* Relaxed: a thread that loses goes unprofiled until `region` appears. */
	if (LOAD(started) || __atomic_exchange_n(&started, true, __ATOMIC_RELAXED))
		return;

	KEEP_ERRNO;

	real_resolve_all();
	if (getauxval(AT_SECURE) || is_switched_off("QPROF_ENABLE"))
		return;
	exit_key_displace_libdl();
	find_bypassed_wrappers();
	if (!session_open())
		return;
	threads_init();
	on_exit(finish_at_exit, NULL);
	at_quick_exit(finish_at_quick_exit);
	read_command();
	if (!session_join())
		return;
	loading_start();
	modules_publish();
	if (!is_switched_off("QPROF_STACKS"))
		capture_enable();
	fork_install_handlers();
	thread_self();
}

static __attribute__((constructor)) void start_at_load(void)
{
	process_start();
}

/*
 * The C start-up code, first on every link line, refers to this. Defining it keeps --as-needed
 * from dropping the library when -lqprof comes before the sources.
 */
int start_main(void *main, long argc, void *argv, void *init, void *fini, void *loader_fini,
	       void *stack_end)
{
	return REAL(start_main)(main, argc, argv, init, fini, loader_fini, stack_end);
}

/* libgomp's constructor counts the CPUs, and may pin the thread, before ours has run. */
EXPORT int pthread_getaffinity_np(pthread_t thread, size_t bytes, cpu_set_t *cpus)
{
	process_start();
	return REAL(pthread_getaffinity_np)(thread, bytes, cpus);
}

EXPORT void _exit(int exit_code)
{
	finish_with(exit_code);
	REAL(_exit)(exit_code);
	__builtin_unreachable();
}

EXPORT void _Exit(int exit_code)
{
	finish_with(exit_code);
	REAL(_exit)(exit_code);
	__builtin_unreachable();
}

/* The parent leaves by a call inside libc, which would pass for a crash. */
EXPORT int daemon(int keep_directory, int keep_streams)
{
	long caller = raw_syscall(SYS_getpid);

	is_daemonizing = true;

	int result = REAL(daemon)(keep_directory, keep_streams);

	is_daemonizing = false;
	if (region && raw_syscall(SYS_getpid) == caller)
		STORE(region->end_ns, 0);
	return result;
}

void process_note_fork(void)
{
	if (is_daemonizing && region)
		STORE(region->end_ns, sandbox_now_ns());
}
