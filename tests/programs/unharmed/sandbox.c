/* Forbids itself system calls or the clock, on pain of death. */
#include "unharmed.h"

#include "lib/contract/newer_kernels.h"

#include <dlfcn.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#define LOAD_FIELD(field) BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, field))
#define RETURN(action) BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_##action)
#define RETURN_IF(value, action) BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, value, 0, 1), RETURN(action)
#define ALLOW(call) RETURN_IF(SYS_##call, ALLOW)
#define FORBID(call) RETURN_IF(SYS_##call, KILL_PROCESS)
#define ALLOW_LIBC                                                                                 \
	ALLOW(write), ALLOW(exit), ALLOW(exit_group), ALLOW(futex), ALLOW(clock_gettime),          \
		ALLOW(brk), ALLOW(mmap), ALLOW(munmap), ALLOW(mprotect), ALLOW(madvise),           \
		ALLOW(fstat), ALLOW(newfstatat), ALLOW(getrandom), ALLOW(clone), ALLOW(clone3),    \
		ALLOW(wait4), ALLOW(set_robust_list), ALLOW(rseq), ALLOW(rt_sigaction),            \
		ALLOW(rt_sigprocmask)
#define CALCULATE(operation, value) BPF_STMT(BPF_ALU | BPF_##operation | BPF_K, value)
#define ALLOW_UNLESS(test, value) BPF_JUMP(BPF_JMP | BPF_##test | BPF_K, value, 1, 0), RETURN(ALLOW)
/* Uses every kind of instruction, and ends with the number that it began with. */
#define DETOUR                                                                                     \
	CALCULATE(ADD, 3), CALCULATE(MUL, 6), CALCULATE(LSH, 2), CALCULATE(OR, 1),                 \
		ALLOW_UNLESS(JSET, 1), ALLOW_UNLESS(JGT, 72), ALLOW_UNLESS(JGE, 73),               \
		CALCULATE(XOR, 3), BPF_STMT(BPF_ST, 5), BPF_STMT(BPF_LD | BPF_IMM, 0),             \
		BPF_STMT(BPF_LDX | BPF_MEM, 5), BPF_STMT(BPF_MISC | BPF_TXA, 0),                   \
		CALCULATE(RSH, 2), CALCULATE(DIV, 6), CALCULATE(SUB, 3), CALCULATE(NEG, 0),        \
		CALCULATE(NEG, 0), CALCULATE(AND, 0xfff), BPF_STMT(BPF_JMP | BPF_JA, 1),           \
		RETURN(ALLOW)
#define FILTER(...)                                                                                \
	(&(struct sock_fprog){LENGTH(((struct sock_filter[]){LOAD_FIELD(nr), __VA_ARGS__})),       \
			      (struct sock_filter[]){LOAD_FIELD(nr), __VA_ARGS__}})

static void install(const struct sock_fprog *filter)
{
	CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
	CHECK(syscall(SYS_seccomp, SECCOMP_SET_MODE_STRICT, 1, NULL) < 0);
	CHECK(syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, NULL) < 0);
	CHECK(syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_TSYNC, filter) ==
	      0);
}

static void *work(void *unused)
{
	tally(1);
	for (volatile int i = 0; i < 30000000; i++)
		;
	return unused;
}

static long work_in_every_way(void)
{
	work(NULL);
	join_thread(start_thread(work, NULL));

	pid_t child = fork();

	if (child == 0)
		_exit(work(NULL) != NULL);
	return exit_code_of(child);
}

static long allows_only_its_own_calls(void)
{
	install(FILTER(ALLOW_LIBC, RETURN(KILL_PROCESS)));
	return work_in_every_way();
}

static long forbids_getpid_before_any_thread(void)
{
	CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
	CHECK(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER,
		    FILTER(ALLOW_LIBC, ALLOW(rt_sigreturn), RETURN(TRAP))) == 0);
	culprit(DELAY_S);
	return work_in_every_way();
}

static long allows_handlers_too(void)
{
	join_thread(start_thread(work, NULL));
	return forbids_getpid_before_any_thread();
}

static long execute(const char *scenario)
{
	return execl("/proc/self/exe", "sandbox", scenario, NULL);
}

static long forbids_other_calls(void)
{
	install(FILTER(FORBID(ptrace), FORBID(mount), RETURN(ALLOW)));
	work_in_every_way();
	return execute("work_in_every_way");
}

static long forbids_sockets(void)
{
	install(FILTER(DETOUR, FORBID(socket), RETURN(ALLOW)));
	work_in_every_way();
	return execute("work_in_every_way");
}

static long strict(void)
{
	CHECK(prctl(PR_SET_SECCOMP, SECCOMP_MODE_STRICT) == 0);
	work(NULL);
	return syscall(SYS_exit, write(STDOUT_FILENO, "0\n", 2) != 2);
}

static long forbids_the_clock(void)
{
	prctl(PR_SET_TSC, PR_TSC_SIGSEGV);
	return work_in_every_way();
}

/* The library does not see this filter, which shows whether it names a ptracer after the exec. */
static long names_its_ptracer(void)
{
	__typeof__(prctl) *libcs_prctl = dlsym(dlopen("libc.so.6", RTLD_LAZY), "prctl");

	prctl(PR_SET_PTRACER, getppid());
	CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
	CHECK(libcs_prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER,
			  FILTER(LOAD_FIELD(args[0]), RETURN_IF(PR_SET_PTRACER, KILL_PROCESS),
				 RETURN(ALLOW))) == 0);
	return execute("tallies");
}

static long tallies(void)
{
	tally(1);
	return 0;
}

RUN_SCENARIOS(SCENARIO(allows_only_its_own_calls), SCENARIO(allows_handlers_too),
	      SCENARIO(forbids_getpid_before_any_thread), SCENARIO(forbids_other_calls),
	      SCENARIO(forbids_sockets), SCENARIO(strict), SCENARIO(forbids_the_clock),
	      SCENARIO(names_its_ptracer), SCENARIO(tallies), SCENARIO(work_in_every_way))
