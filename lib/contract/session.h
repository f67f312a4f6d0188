/* How processes reach their sampler: one message per connection to an abstract socket. */
#ifndef QPROF_CONTRACT_SESSION_H
#define QPROF_CONTRACT_SESSION_H

#include <sched.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>

/* Changes with any change to this file or to region.h. */
#define SESSION_PROTOCOL 4

/*
 * Holds NAME:SECRET:SAMPLER:OWNER:NOTE, which descendants inherit. Other users can list NAME but
 * not SECRET. The next two are pids: OWNER's is that of a linked program, and 0 under qprof record.
 * NOTE is room in which the library tells the next program what exec keeps and the kernel hides.
 */
#define SESSION_VARIABLE "QPROF_SESSION"
#define SESSION_NAME_PREFIX "qprof-"
#define SESSION_NAME_CHARS 22
#define SESSION_SECRET_CHARS 16
#define SESSION_EMPTY_NOTE "0000000"
#define SESSION_TEXT_BYTES 64

/* The sampler answers a waiting client this often; the client gives up after the longer time. */
#define HEARTBEAT_MS 250
#define PATIENCE_MS 2000

#define MAX_CPUS 4096

/* What a new sampler writes to its starter's pipe once it is ready. */
struct greeting {
	char session[SESSION_TEXT_BYTES];
	uint32_t narrowed; /* the program is to keep to `cpus` */
	cpu_set_t cpus[MAX_CPUS / CPU_SETSIZE];
};

enum message_type {
	MESSAGE_REGISTER, /* with the sender's region */
	MESSAGE_FINISH,   /* the first process is over: `value` is its wait status */
	MESSAGE_STOP,
	MESSAGE_START,
	MESSAGE_SNAPSHOT,
};

/* In place of the wait status of a normal exit. */
#define UNKNOWN_EXIT_CODE (-1)
/* In its place if the program was never executed. */
#define NEVER_RAN (-2)

struct message {
	uint32_t protocol;
	uint32_t type;
	int32_t value;
	char secret[SESSION_SECRET_CHARS];
};

/* The first byte of an answer. A line for the user may follow it, or for a finish the path written.
 */
enum answer {
	ANSWER_HEARTBEAT,
	ANSWER_DONE,
	ANSWER_FAILED,
	ANSWER_LAST, /* done, and the sampler is about to exit */
};

#define ANSWER_BYTES 8192

static inline socklen_t session_address(struct sockaddr_un *address, const char *session)
{
	*address = (struct sockaddr_un){.sun_family = AF_UNIX};
	memcpy(address->sun_path + 1, session, SESSION_NAME_CHARS);
	return offsetof(struct sockaddr_un, sun_path) + 1 + SESSION_NAME_CHARS;
}

#endif
