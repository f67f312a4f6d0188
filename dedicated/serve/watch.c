#include "dedicated/serve/watch.h"

#include "dedicated/sample/proc_access.h"
#include "dedicated/serve/events.h"
#include "dedicated/serve/fate.h"
#include "dedicated/sources/outside/source.h"
#include "dedicated/sources/region/source.h"
#include "lib/common/lease.h"
#include "lib/contract/session.h"

#include <errno.h>
#include <signal.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

/* After this long, a program that has not registered is one that runs without libqprof. */
#define LOADING_NS NS_PER_S

static bool is_loading(const struct watch *watch)
{
	return now_ns() < watch->loading_until_ns;
}

static struct watched_process *find_watched(const struct watch *watch, pid_t pid)
{
	for (size_t i = 0; i < watch->processes.count; i++) {
		if (watch->processes.items[i].pid == pid)
			return &watch->processes.items[i];
	}
	return NULL;
}

bool watch_has(const struct watch *watch, pid_t pid)
{
	return find_watched(watch, pid);
}

static void watch_process(struct watch *watch, pid_t pid)
{
	if (find_watched(watch, pid))
		return;

	int fd = (int)syscall(SYS_pidfd_open, pid, 0);
	bool is_gone = fd < 0 && errno == ESRCH;

	if (fd >= 0 && pid != watch->program && !descriptors_book(1)) {
		close(fd);
		fd = -1;
	}
	VECTOR_PUSH(&watch->processes, {pid, fd, .is_gone = is_gone});
	if (fd >= 0)
		events_add(watch->events_fd, fd, SOURCE_PROCESS, pid);
}

void watch_begin(struct watch *watch, int events_fd, struct recording *recording, pid_t program,
		 pid_t launcher)
{
	*watch = (struct watch){.events_fd = events_fd,
				.recording = recording,
				.program = program,
				.launcher = launcher,
				.expects_status = launcher != 0,
				.status = -1,
				.loading_until_ns =
					recording->facts.is_attached ? 0 : now_ns() + LOADING_NS};
	watch_process(watch, program);
}

void watch_add_image(struct watch *watch, pid_t pid, int region_fd)
{
	pthread_mutex_lock(&watch->recording->lock);

	struct facts *facts = &watch->recording->facts;
	struct source *source = region_fd < 0 ? outside_source_open(facts, pid)
					      : region_source_open(facts, pid, region_fd);
	bool is_added = source;

	if (is_added)
		recording_add_image(watch->recording, source);
	else
		facts->losses[LOST_REGIONS]++;
	pthread_mutex_unlock(&watch->recording->lock);
	if (!is_added)
		return;
	if (region_fd >= 0)
		watch->loading_until_ns = 0;
	watch->program_has_image |= pid == watch->program;
	watch_process(watch, pid);
}

static void note_status(struct watch *watch, int wait_status)
{
	bool is_known = wait_status >= 0;
	bool was_killed = is_known && WIFSIGNALED(wait_status);

	watch->has_status = true;
	watch->end = was_killed ? END_SIGNAL : END_EXIT;
	if (is_known)
		watch->status = was_killed ? WTERMSIG(wait_status) : WEXITSTATUS(wait_status);
}

static void note_end_of_program(struct watch *watch, int pidfd, bool exited)
{
	watch->program_has_ended = true;
	if (watch->has_status)
		return;
	/* Seen from outside, an end whose status the kernel has forgotten need not be a crash. */
	watch->end = exited || watch->recording->facts.is_attached ? END_EXIT : END_DIED;
	watch->never_ran = !watch->expects_status && is_loading(watch);

	int wait_status = watch->expects_status ? -1 : fate_of(watch->program, pidfd);

	if (wait_status >= 0)
		note_status(watch, wait_status);
}

void watch_note_death(struct watch *watch, pid_t pid)
{
	struct watched_process *process = find_watched(watch, pid);

	if (!process || process->is_gone)
		return;
	process->is_gone = true;
	if (process->fd >= 0)
		events_remove(watch->events_fd, process->fd);
}

static void end_process(struct watch *watch, pid_t pid)
{
	struct watched_process *process = find_watched(watch, pid);

	if (!process)
		return;

	int pidfd = process->fd;

	*process = watch->processes.items[--watch->processes.count];
	pthread_mutex_lock(&watch->recording->lock);

	bool exited = recording_end_process(watch->recording, pid);

	pthread_mutex_unlock(&watch->recording->lock);
	if (pid == watch->program && !watch->program_has_ended)
		note_end_of_program(watch, pidfd, exited);
	if (pidfd < 0)
		return;
	close(pidfd);
	descriptors_return(pid != watch->program);
}

void watch_leave(struct watch *watch)
{
	if (!watch->program_has_ended)
		watch->end = END_DETACHED;
	watch->program_has_ended = true;
	while (watch->processes.count)
		end_process(watch, watch->processes.items[0].pid);
}

void watch_end_round(struct watch *watch)
{
	for (size_t i = watch->processes.count; i-- > 0;) {
		struct watched_process *process = &watch->processes.items[i];

		if (process->is_overdue)
			end_process(watch, process->pid);
		else
			process->is_overdue = process->is_gone;
	}
}

bool watch_has_gone(const struct watch *watch)
{
	for (size_t i = 0; i < watch->processes.count; i++) {
		if (watch->processes.items[i].is_gone)
			return true;
	}
	return false;
}

pid_t watch_find_living(const struct watch *watch)
{
	for (size_t i = 0; i < watch->processes.count; i++) {
		if (!watch->processes.items[i].is_gone)
			return watch->processes.items[i].pid;
	}
	return 0;
}

bool watch_note_finish(struct watch *watch, pid_t sender, int wait_status)
{
	/* A later process may have the program's pid, or have it in another namespace. */
	if (watch->launcher ? sender != watch->launcher
			    : sender != watch->program || watch->has_status)
		return false;
	note_status(watch, wait_status);
	watch->expects_status = false;
	/* The loader gives up with this status, before any library's code has run. */
	watch->never_ran = wait_status == NEVER_RAN ||
			   (wait_status == W_EXITCODE(127, 0) && is_loading(watch));
	end_process(watch, watch->program);
	return true;
}

static bool has_died(pid_t pid)
{
	return proc_shows_own_pids() ? !process_is_alive(pid) : kill(pid, 0) != 0 && errno == ESRCH;
}

void watch_poll(struct watch *watch)
{
	for (size_t i = watch->processes.count; i-- > 0;) {
		const struct watched_process *process = &watch->processes.items[i];

		if (process->fd < 0 && !process->is_gone && has_died(process->pid))
			watch_note_death(watch, process->pid);
	}
	if (watch->expects_status && getppid() != watch->launcher) {
		watch->expects_status = false;
		watch->never_ran = watch->program_has_ended && is_loading(watch);
	}
}
