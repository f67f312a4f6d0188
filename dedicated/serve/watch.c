#include "dedicated/serve/watch.h"

#include <errno.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/syscall.h>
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

	VECTOR_PUSH(&server->processes, {pid, fd});
	if (fd >= 0)
		watch_fd(server, fd, SOURCE_PROCESS, pid);
	if (is_gone)
		watch_note_death(server, pid);
}

void watch_note_death(struct server *server, pid_t pid)
{
	struct watched_process *process = find_watched(server, pid);

	if (!process)
		return;
	if (process->fd >= 0)
		close(process->fd);
	*process = server->processes.items[--server->processes.count];
	pthread_mutex_lock(&server->recording.lock);

	bool exited = recording_end_process(&server->recording, pid);

	pthread_mutex_unlock(&server->recording.lock);
	if (pid != server->program || server->program_has_ended)
		return;
	server->program_has_ended = true;
	server->adopt_ns = 0;
	if (server->end == END_RUNNING)
		server->end = exited ? END_EXIT : END_DIED;
}

static bool has_died(pid_t pid)
{
	int fd = procfs_open_task(pid, pid, "stat");
	struct task_stat stat;
	bool is_zombie = procfs_read_stat(fd, &stat) && stat.state == 'Z' && stat.threads == 1;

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
