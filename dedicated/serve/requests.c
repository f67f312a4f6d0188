#include "dedicated/serve/requests.h"

#include "dedicated/serve/events.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <unistd.h>

/* Any user can connect, and connections that stay silent must not use up the descriptors. */
#define MAX_SILENT_CONNECTIONS 64
/* How long a connection may stay silent and still keep the sampler from ending. */
#define SILENCE_NS (2 * NS_PER_S)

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
		char bytes[CMSG_SPACE(sizeof(struct ucred)) + CMSG_SPACE(sizeof(int))];
	} control;
	/* The padding would have room for a second descriptor. */
	struct msghdr header = {.msg_iov = &data,
				.msg_iovlen = 1,
				.msg_control = &control,
				.msg_controllen =
					CMSG_SPACE(sizeof(struct ucred)) + CMSG_LEN(sizeof(int))};
	ssize_t bytes = recvmsg(connection, &header, MSG_CMSG_CLOEXEC);

	/* Older glibcs' CMSG_NXTHDR() drops a last part that lacks its padding. */
	header.msg_controllen = CMSG_ALIGN(header.msg_controllen);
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
static bool is_allowed(const struct requests *requests, const struct request *request)
{
	uint32_t type = request->message.type;

	return is_trusted(request->sender.uid) ||
	       ((type == MESSAGE_REGISTER || type == MESSAGE_FINISH) &&
		memcmp(request->message.secret, requests->secret, SESSION_SECRET_CHARS) == 0);
}

static void finish_program(struct requests *requests, int connection, const struct request *request)
{
	if (watch_note_finish(requests->watch, request->sender.pid, request->message.value))
		saving_request_farewell(requests->saving, connection);
	else
		answer_client(connection, ANSWER_FAILED, "this process did not start the sampler");
}

static void carry_out(struct requests *requests, int connection, struct request *request)
{
	switch (request->message.type) {
	case MESSAGE_REGISTER:
		if (request->region_fd >= 0 && request->sender.pid > 0) {
			watch_add_image(requests->watch, request->sender.pid, request->region_fd);
			request->region_fd = -1;
		}
		close(connection);
		break;
	case MESSAGE_FINISH:
		finish_program(requests, connection, request);
		break;
	case MESSAGE_STOP:
		schedule_set_stopped(requests->schedule, true);
		saving_request(requests->saving, connection);
		break;
	case MESSAGE_START:
		schedule_set_stopped(requests->schedule, false);
		answer_client(connection, ANSWER_DONE, "recording");
		break;
	case MESSAGE_SNAPSHOT:
		saving_request(requests->saving, connection);
		break;
	default:
		answer_client(connection, ANSWER_FAILED, "the sampler does not know this command");
	}
}

/* Returns false if the client has yet to speak. Otherwise the connection has been dealt with. */
static bool serve(struct requests *requests, int connection)
{
	struct request request = {0};
	ssize_t bytes = receive(connection, &request);

	/* Linux reports the end if the peer sends and closes during the call. The message is there.
	 */
	if (bytes == 0)
		bytes = receive(connection, &request);
	if (bytes < 0 && errno == EAGAIN)
		return false;
	events_remove(requests->events_fd, connection);
	if (bytes <= 0) {
		close(connection);
	} else if (bytes != sizeof(request.message) ||
		   request.message.protocol != SESSION_PROTOCOL) {
		answer_client(connection, ANSWER_FAILED,
			      "the sampler is from another release of qprof");
	} else if (!is_allowed(requests, &request)) {
		answer_client(connection, ANSWER_FAILED,
			      "only the program's own user or root may do this");
	} else if (requests->saving->is_final && request.message.type != MESSAGE_FINISH) {
		answer_client(connection, ANSWER_FAILED, "the program has ended");
	} else {
		carry_out(requests, connection, &request);
	}
	if (request.region_fd >= 0)
		close(request.region_fd);
	return true;
}

static bool may_stay_silent(const struct requests *requests, int connection)
{
	struct ucred peer;
	socklen_t bytes = sizeof(peer);

	return requests->silent.count < MAX_SILENT_CONNECTIONS ||
	       (getsockopt(connection, SOL_SOCKET, SO_PEERCRED, &peer, &bytes) == 0 &&
		is_trusted(peer.uid));
}

void requests_read(struct requests *requests)
{
	size_t kept = 0;

	for (size_t i = 0; i < requests->silent.count; i++) {
		if (!serve(requests, requests->silent.items[i]))
			requests->silent.items[kept++] = requests->silent.items[i];
	}
	requests->silent.count = kept;
}

void requests_accept(struct requests *requests)
{
	int connection;

	while ((connection = accept4(requests->listener_fd, NULL, NULL,
				     SOCK_CLOEXEC | SOCK_NONBLOCK)) >= 0) {
		/* Under gVisor it does not inherit this from the listener. */
		setsockopt(connection, SOL_SOCKET, SO_PASSCRED, &(int){1}, sizeof(int));
		/* Its parent spoke before it forked, and must come first. */
		requests_read(requests);
		if (serve(requests, connection))
			continue;
		if (!may_stay_silent(requests, connection)) {
			close(connection);
			continue;
		}
		events_add(requests->events_fd, connection, SOURCE_CONNECTION, connection);
		VECTOR_PUSH(&requests->silent, connection);
		requests->connected_ns = now_ns();
	}
}

bool requests_are_expected(const struct requests *requests)
{
	return requests->silent.count && now_ns() <= requests->connected_ns + SILENCE_NS;
}

bool requests_listen(struct requests *requests, pid_t owner, char *session)
{
	uint64_t random[2];
	struct sockaddr_un address;
	int on = 1;

	if (getentropy(random, sizeof(random)) != 0)
		return false;
	snprintf(requests->secret, sizeof(requests->secret), "%016" PRIx64, random[1]);
	snprintf(session, SESSION_TEXT_BYTES,
		 SESSION_NAME_PREFIX "%016" PRIx64 ":%s:%d:%d:" SESSION_EMPTY_NOTE, random[0],
		 requests->secret, getpid(), owner);

	socklen_t length = session_address(&address, session);
	int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);

	requests->listener_fd = fd;
	return fd >= 0 && setsockopt(fd, SOL_SOCKET, SO_PASSCRED, &on, sizeof(on)) == 0 &&
	       bind(fd, (struct sockaddr *)&address, length) == 0 &&
	       listen(fd, LISTEN_BACKLOG) == 0;
}

void requests_begin(struct requests *requests, int events_fd, struct watch *watch,
		    struct schedule *schedule, struct saving *saving)
{
	requests->events_fd = events_fd;
	requests->watch = watch;
	requests->schedule = schedule;
	requests->saving = saving;
	events_add(events_fd, requests->listener_fd, SOURCE_LISTENER, 0);
}

void *requests_advertise(const char *session)
{
	char name[SESSION_NAME_CHARS + 1];

	snprintf(name, sizeof(name), "%.*s", SESSION_NAME_CHARS, session);

	int fd = memfd_create(name, MFD_CLOEXEC);
	void *mapping = mmap(NULL, 1, PROT_NONE, MAP_SHARED, fd, 0);

	close(fd);
	return mapping;
}
