#include "dedicated/serve/requests.h"

#include "dedicated/serve/saving.h"
#include "dedicated/serve/watch.h"

#include <errno.h>
#include <sys/epoll.h>
#include <unistd.h>

/* Any user can connect, and connections that stay silent must not use up the descriptors. */
#define MAX_SILENT_CONNECTIONS 64

struct request {
	struct message message;
	struct ucred sender;
	int region_fd;
};

/* Returns the message's length, as recvmsg() does. */
static ssize_t receive(int connection, struct request *request)
{
	struct iovec data = {&request->message, sizeof(request->message)};
	union {
		struct cmsghdr header;
		char bytes[CMSG_SPACE(sizeof(struct ucred)) + CMSG_LEN(sizeof(int))];
	} control;
	struct msghdr header = {.msg_iov = &data,
				.msg_iovlen = 1,
				.msg_control = &control,
				.msg_controllen = sizeof(control.bytes)};
	ssize_t bytes = recvmsg(connection, &header, MSG_CMSG_CLOEXEC);

	request->sender = (struct ucred){0, -1, -1};
	request->region_fd = -1;
	for (struct cmsghdr *part = bytes < 0 ? NULL : CMSG_FIRSTHDR(&header); part;
	     part = CMSG_NXTHDR(&header, part)) {
		if (part->cmsg_type == SCM_CREDENTIALS)
			memcpy(&request->sender, CMSG_DATA(part), sizeof(request->sender));
		if (part->cmsg_type == SCM_RIGHTS && part->cmsg_len >= CMSG_LEN(sizeof(int)))
			memcpy(&request->region_fd, CMSG_DATA(part), sizeof(int));
	}
	return bytes;
}

static bool is_trusted(uid_t user)
{
	return user == 0 || user == geteuid();
}

/* A descendant may have changed its user, but it still has the secret. */
static bool is_allowed(const struct server *server, const struct request *request)
{
	uint32_t type = request->message.type;

	return is_trusted(request->sender.uid) ||
	       ((type == MESSAGE_REGISTER || type == MESSAGE_FINISH) &&
		memcmp(request->message.secret, server->secret, SESSION_SECRET_CHARS) == 0);
}

static void register_process(struct server *server, pid_t pid, int region_fd)
{
	pthread_mutex_lock(&server->recording.lock);

	bool added = recording_add_image(&server->recording, pid, region_fd);

	pthread_mutex_unlock(&server->recording.lock);
	if (added)
		watch_process(server, pid);
	if (added && pid == server->program)
		server->adopt_ns = 0;
}

static void finish_program(struct server *server, int connection, const struct request *request)
{
	/* A later process may have the program's pid, or have it in another namespace. */
	if (server->launcher ? request->sender.pid != server->launcher
			     : request->sender.pid != server->program || server->has_status) {
		answer_client(connection, ANSWER_FAILED, "this process did not start the sampler");
		return;
	}
	watch_note_status(server, request->message.value);
	server->expects_status = false;
	watch_note_death(server, server->program);
	saving_request(server, connection, true);
	server->farewell_write = server->writes_wanted;
}

void request_set_stopped(struct server *server, bool stopped)
{
	pthread_mutex_lock(&server->recording.lock);
	recording_set_stopped(&server->recording, stopped);
	pthread_mutex_unlock(&server->recording.lock);
	server->start_ns = 0;
	if (stopped || !server->settings.duration_ns)
		server->stop_ns = 0;
	else if (!server->stop_ns)
		server->stop_ns = now_ns() + server->settings.duration_ns;
}

static void carry_out(struct server *server, int connection, struct request *request)
{
	switch (request->message.type) {
	case MESSAGE_REGISTER:
		if (request->region_fd >= 0 && request->sender.pid > 0) {
			register_process(server, request->sender.pid, request->region_fd);
			request->region_fd = -1;
		}
		close(connection);
		break;
	case MESSAGE_FINISH:
		finish_program(server, connection, request);
		break;
	case MESSAGE_STOP:
		request_set_stopped(server, true);
		saving_request(server, connection, false);
		break;
	case MESSAGE_START:
		request_set_stopped(server, false);
		answer_client(connection, ANSWER_DONE, "recording");
		break;
	case MESSAGE_SNAPSHOT:
		saving_request(server, connection, false);
		break;
	default:
		answer_client(connection, ANSWER_FAILED, "the sampler does not know this command");
	}
}

bool request_serve(struct server *server, int connection)
{
	struct request request = {0};
	ssize_t bytes = receive(connection, &request);

	/* Linux reports the end if the peer sends and closes during the call. The message is there.
	 */
	if (bytes == 0)
		bytes = receive(connection, &request);
	if (bytes < 0 && errno == EAGAIN)
		return false;
	epoll_ctl(server->epoll_fd, EPOLL_CTL_DEL, connection, NULL);
	if (bytes <= 0) {
		close(connection);
	} else if (bytes != sizeof(request.message) ||
		   request.message.protocol != SESSION_PROTOCOL) {
		answer_client(connection, ANSWER_FAILED,
			      "the sampler is from another release of qprof");
	} else if (!is_allowed(server, &request)) {
		answer_client(connection, ANSWER_FAILED,
			      "only the program's own user or root may do this");
	} else if (server->is_final && request.message.type != MESSAGE_FINISH) {
		answer_client(connection, ANSWER_FAILED, "the program has ended");
	} else {
		carry_out(server, connection, &request);
	}
	if (request.region_fd >= 0)
		close(request.region_fd);
	return true;
}

static bool may_stay_silent(const struct server *server, int connection)
{
	struct ucred peer;
	socklen_t bytes = sizeof(peer);

	return server->connections < MAX_SILENT_CONNECTIONS ||
	       (getsockopt(connection, SOL_SOCKET, SO_PEERCRED, &peer, &bytes) == 0 &&
		is_trusted(peer.uid));
}

void requests_accept(struct server *server)
{
	int connection;

	while ((connection = accept4(server->listener_fd, NULL, NULL,
				     SOCK_CLOEXEC | SOCK_NONBLOCK)) >= 0) {
		if (request_serve(server, connection))
			continue;
		if (!may_stay_silent(server, connection)) {
			close(connection);
			continue;
		}
		watch_fd(server, connection, SOURCE_CONNECTION, connection);
		server->connections++;
		server->connected_ns = now_ns();
	}
}
