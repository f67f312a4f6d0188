#include "dedicated/serve/watch.h"

#include "dedicated/sample/proc_access.h"
#include "dedicated/serve/fate.h"

#include <errno.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

void watch_fd(struct server *server, int fd, enum source source, int number)
{
	struct epoll_event event = {EPOLLIN, {.u64 = (uint64_t)source << 32 | (uint32_t)number}};

	epoll_ctl(server->epoll_fd, EPOLL_CTL_ADD, fd, &event);
}

static struct watched_process *find_watched(const struct server *server, pid_t pid)
{
	for (size_t i = 0; i < server->processes.count; i++) {
		if (server->processes.items[i].pid == pid)
			return &server->processes.items[i];
	}
	return NULL;
}

void watch_process(struct server *server, pid_t pid)
{
	if (find_watched(server, pid))
		return;

	int fd = (int)syscall(SYS_pidfd_open, pid, 0);
	bool is_gone = fd < 0 && errno == ESRCH;

	if (fd >= 0 && pid != server->program && !descriptors_book(1)) {
		close(fd);
		fd = -1;
	}
	VECTOR_PUSH(&server->processes, {pid, fd});
	if (fd >= 0)
		watch_fd(server, fd, SOURCE_PROCESS, pid);
	if (is_gone)
		watch_note_death(server, pid);
}

void watch_note_status(struct server *server, int wait_status)
{
	bool is_known = wait_status != UNKNOWN_EXIT_CODE;
	bool was_killed = is_known && WIFSIGNALED(wait_status);

	server->has_status = true;
	server->end = was_killed ? END_SIGNAL : END_EXIT;
	if (is_known)
		server->status = was_killed ? WTERMSIG(wait_status) : WEXITSTATUS(wait_status);
}

static void note_end_of_program(struct server *server, int pidfd, bool exited)
{
	server->program_has_ended = true;
	server->adopt_ns = 0;
	if (server->has_status)
		return;
	server->end = exited ? END_EXIT : END_DIED;

	int wait_status = server->expects_status ? -1 : fate_of(server->program, pidfd);

	if (wait_status >= 0)
		watch_note_status(server, wait_status);
}

void watch_note_death(struct server *server, pid_t pid)
{
	struct watched_process *process = find_watched(server, pid);

	if (!process)
		return;

	int pidfd = process->fd;

	*process = server->processes.items[--server->processes.count];
	pthread_mutex_lock(&server->recording.lock);

	bool exited = recording_end_process(&server->recording, pid);

	pthread_mutex_unlock(&server->recording.lock);
	if (pid == server->program && !server->program_has_ended)
		note_end_of_program(server, pidfd, exited);
	if (pidfd < 0)
		return;
	close(pidfd);
	descriptors_return(pid != server->program);
}

static bool has_died(pid_t pid)
{
	int fd = procfs_open_task(pid, pid, "stat");
	struct task_stat stat;
	bool is_zombie = proc_shows_own_pids() && procfs_read_stat(fd, &stat) &&
			 stat.state == 'Z' && stat.threads == 1;

	close(fd);
	return is_zombie || (kill(pid, 0) != 0 && errno == ESRCH);
}

void watch_poll(struct server *server)
{
	for (size_t i = server->processes.count; i-- > 0;) {
		const struct watched_process *process = &server->processes.items[i];

		if (process->fd < 0 && has_died(process->pid))
			watch_note_death(server, process->pid);
	}
}
