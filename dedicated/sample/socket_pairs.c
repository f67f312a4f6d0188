#include "dedicated/sample/socket_pairs.h"

#include "lib/common/memory.h"

#include <linux/inet_diag.h>
#include <linux/rtnetlink.h>
#include <linux/sock_diag.h>
#include <linux/unix_diag.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/xattr.h>
#include <unistd.h>

#define MAX_SOCKETS (1U << 16)
#define FIRST_DELAY_NS 2000000ULL
#define LONGEST_DELAY_NS 4000000000ULL
#define NEVER UINT64_MAX

typedef void answer_reader(const struct nlmsghdr *answer, void *context);

static bool read_answers(int fd, answer_reader *read_answer, void *context)
{
	_Alignas(struct nlmsghdr) char buffer[32768];
	ssize_t bytes = recv(fd, buffer, sizeof(buffer), MSG_DONTWAIT);

	if (bytes <= 0)
		return false;
	for (const struct nlmsghdr *answer = (const void *)buffer;
	     bytes >= (ssize_t)sizeof(*answer) && NLMSG_OK(answer, (size_t)bytes);
	     answer = NLMSG_NEXT(answer, bytes)) {
		if (answer->nlmsg_type != SOCK_DIAG_BY_FAMILY)
			return false;
		read_answer(answer, context);
	}
	return true;
}

static void ask_kernel(void *question, size_t bytes, uint16_t flags, answer_reader *read_answer,
		       void *context)
{
	struct nlmsghdr header = {NLMSG_LENGTH(bytes), SOCK_DIAG_BY_FAMILY, NLM_F_REQUEST | flags,
				  0, 0};
	struct iovec parts[] = {{&header, sizeof(header)}, {question, bytes}};
	int fd = socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, NETLINK_SOCK_DIAG);

	if (fd < 0)
		return;
	if (sendmsg(fd, &(struct msghdr){.msg_iov = parts, .msg_iovlen = 2}, 0) > 0)
		while (read_answers(fd, read_answer, context))
			continue;
	close(fd);
}

struct unix_socket {
	uint32_t peer;
	bool has_name;
};

static void read_unix_socket(const struct nlmsghdr *answer, void *context)
{
	struct unix_socket *found = context;
	const size_t offset = NLMSG_LENGTH(sizeof(struct unix_diag_msg));
	const struct rtattr *attribute = (const void *)((const char *)answer + offset);

	for (int bytes = (int)(answer->nlmsg_len - offset); RTA_OK(attribute, bytes);
	     attribute = RTA_NEXT(attribute, bytes)) {
		if (attribute->rta_type == UNIX_DIAG_PEER)
			memcpy(&found->peer, RTA_DATA(attribute), sizeof(found->peer));
		found->has_name |= attribute->rta_type == UNIX_DIAG_NAME;
	}
}

/* A pair that is not final is asked about again. */
static void settle(struct intern *pairs, uint64_t inode, enum socket_side side, uint64_t peer,
		   bool is_final)
{
	struct socket_pair *pair = intern_entry(pairs, &inode, sizeof(inode));

	pair->side = side;
	if (is_final)
		*pair = (struct socket_pair){side, .peer = peer, .retry_ns = NEVER};
}

static struct unix_socket look_up_unix(uint64_t inode)
{
	struct unix_diag_req question = {.sdiag_family = AF_UNIX,
					 .udiag_states = UINT32_MAX,
					 .udiag_ino = (uint32_t)inode,
					 .udiag_show = UDIAG_SHOW_PEER | UDIAG_SHOW_NAME,
					 .udiag_cookie = {INET_DIAG_NOCOOKIE, INET_DIAG_NOCOOKIE}};
	struct unix_socket found = {0};

	ask_kernel(&question, sizeof(question), 0, read_unix_socket, &found);
	return found;
}

/* An accepted socket has the name of its listener. */
static void ask_about_unix(struct intern *pairs, uint64_t inode)
{
	struct unix_socket own = look_up_unix(inode);
	enum socket_side side = own.has_name ? SIDE_SERVER : SIDE_UNKNOWN;

	if (!own.has_name && own.peer)
		side = look_up_unix(own.peer).has_name ? SIDE_CLIENT : SIDE_NEITHER;
	settle(pairs, inode, side, own.peer, own.peer);
}

struct endpoint {
	uint32_t address[4];
	uint32_t port;
};

struct connection {
	struct endpoint own, other;
};

/* An IPv6 server sees its IPv4 clients at mapped addresses. */
static struct endpoint endpoint_of(int family, const uint32_t *address, uint16_t port)
{
	if (family == AF_INET)
		return (struct endpoint){{0, 0, htonl(0xffff), address[0]}, port};
	return (struct endpoint){{address[0], address[1], address[2], address[3]}, port};
}

static void read_connection(const struct nlmsghdr *answer, void *context)
{
	struct intern *connections = context;
	const struct inet_diag_msg *found = NLMSG_DATA(answer);
	const struct inet_diag_sockid *id = &found->id;
	struct connection connection = {
		endpoint_of(found->idiag_family, id->idiag_src, id->idiag_sport),
		endpoint_of(found->idiag_family, id->idiag_dst, id->idiag_dport)};

	if (connections->count < MAX_SOCKETS / 2)
		*(uint64_t *)intern_entry(connections, &connection, sizeof(connection)) =
			found->idiag_inode;
}

/* A listener is the only socket with no port at the other end. The caller frees it. */
static bool *find_listening_ports(const struct intern *connections)
{
	bool *listens = xcalloc(UINT16_MAX + 1, sizeof(*listens));

	for (int32_t id = 0; id < (int32_t)connections->count; id++) {
		const struct connection *connection = intern_key(connections, id);

		listens[connection->own.port] |= !connection->other.port;
	}
	return listens;
}

/* The kernel cannot look a TCP socket up by its inode, so all are settled at once. */
static void ask_about_tcp(struct intern *pairs)
{
	static const uint8_t families[] = {AF_INET, AF_INET6};
	struct intern connections = INTERN_WITH(uint64_t);

	for (size_t i = 0; i < ARRAY_LENGTH(families); i++) {
		struct inet_diag_req_v2 question = {
			.sdiag_family = families[i],
			.sdiag_protocol = IPPROTO_TCP,
			.idiag_states =
				~(1U << TCP_TIME_WAIT | 1U << TCP_SYN_SENT | 1U << TCP_CLOSE) &
				((2U << TCP_CLOSING) - 1)};

		ask_kernel(&question, sizeof(question), NLM_F_DUMP, read_connection, &connections);
	}

	bool *listens = find_listening_ports(&connections);

	for (int32_t id = 0; id < (int32_t)connections.count; id++) {
		const struct connection *connection = intern_key(&connections, id);
		struct connection mirror = {connection->other, connection->own};
		int32_t other = intern_find(&connections, &mirror, sizeof(mirror));
		uint64_t inode = *(const uint64_t *)intern_value(&connections, id);
		uint64_t peer =
			other < 0 ? 0 : *(const uint64_t *)intern_value(&connections, other);

		/* A connection has no inode until it is accepted. */
		if (inode)
			settle(pairs, inode,
			       listens[connection->own.port] ? SIDE_SERVER : SIDE_CLIENT, peer,
			       other < 0 || peer);
	}
	free(listens);
	intern_clear(&connections);
}

uint64_t socket_pairs_find(const struct intern *pairs, uint64_t inode, uint64_t time_ns,
			   bool *should_ask)
{
	int32_t id = intern_find(pairs, &inode, sizeof(inode));
	const struct socket_pair *pair = id < 0 ? NULL : intern_value(pairs, id);

	*should_ask = !pair || pair->retry_ns <= time_ns;
	return pair ? pair->peer : 0;
}

enum socket_side socket_pairs_side(const struct intern *pairs, uint64_t inode)
{
	int32_t id = intern_find(pairs, &inode, sizeof(inode));

	return id < 0 ? SIDE_UNKNOWN : ((const struct socket_pair *)intern_value(pairs, id))->side;
}

void socket_pairs_ask(struct intern *pairs, pid_t pid, int fd, uint64_t inode, uint64_t time_ns)
{
	char link[64];
	char protocol[32] = "";

	if (pairs->count >= MAX_SOCKETS)
		intern_clear(pairs);

	struct socket_pair *pair = intern_entry(pairs, &inode, sizeof(inode));

	pair->delay_ns = MIN(MAX(2 * pair->delay_ns, FIRST_DELAY_NS), LONGEST_DELAY_NS);
	pair->retry_ns = time_ns + pair->delay_ns;
	snprintf(link, sizeof(link), "/proc/%d/fd/%d", pid, fd);
	getxattr(link, "system.sockprotoname", protocol, sizeof(protocol) - 1);
	if (strncmp(protocol, "UNIX", strlen("UNIX")) == 0)
		ask_about_unix(pairs, inode);
	else if (strncmp(protocol, "TCP", strlen("TCP")) == 0)
		ask_about_tcp(pairs);
	else if (*protocol)
		settle(pairs, inode, SIDE_NEITHER, 0, true);
}
