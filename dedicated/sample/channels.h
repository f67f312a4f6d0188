/*
 * Which processes hold which pipes, FIFOs and sockets. That takes a survey of their descriptors, so
 * it is done only while somebody asks, less often while nothing changes, and within a budget.
 */
#ifndef QPROF_SAMPLE_CHANNELS_H
#define QPROF_SAMPLE_CHANNELS_H

#include "dedicated/sample/socket_pairs.h"
#include "lib/common/intern.h"
#include "lib/contract/profile.h"

#include <sys/types.h>

/* With more holders than this, a channel says nothing of who is awaited. */
#define MAX_HOLDERS 256

struct channel {
	uint64_t device;
	uint64_t inode; /* 0 for none */
};

/* A descriptor of a channel. */
struct channel_end {
	struct channel channel;
	int32_t fd;
	uint16_t is_socket;
	uint16_t access; /* S_IRUSR and S_IWUSR; known only to a survey */
};

/* What one process held when it was last surveyed. All zeros is one that is due. */
struct inventory {
	VECTOR(struct channel_end) ends; /* by descriptor */
	uint64_t due_ns;
	uint64_t pause_ns;
	bool is_cut; /* it has too many descriptors to look at all */
};

struct surveyed {
	pid_t pid;
	pid_t reader; /* an id that reaches its files */
	struct inventory *inventory;
};

struct channels {
	struct intern chains; /* struct channel -> its last entry in `holders`, + 1 */
	VECTOR(struct holder {
		pid_t pid;
		int32_t previous;
		uint16_t access;
	})
	holders;
	struct intern socket_pairs;
	bool has_news; /* a channel has turned up that no survey found */
	uint64_t time_ns;
	/* CPU time that may still be spent on surveys, and on questions about sockets. */
	int64_t survey_credit_ns, question_credit_ns;
};

struct far_end {
	struct channel channel;
	enum wait_direction direction; /* in which its holders would wait */
	size_t count;
	pid_t holders[MAX_HOLDERS]; /* other processes */
	bool is_own;                /* the process itself holds it */
};

void channels_init(struct channels *channels);

/* Looks at a descriptor as it is now. False if it is no channel. */
bool channel_end_read(pid_t pid, int fd, struct channel_end *end);

/* The same, as of the last survey. */
bool channel_end_recall(const struct inventory *inventory, int fd, struct channel_end *end);

/*
 * Surveys those that are due, and reorders `processes`, which must be all of them. Returns how many
 * have newly proved to have too many descriptors.
 */
size_t channels_survey(struct channels *channels, struct surveyed *processes, size_t count,
		       uint64_t time_ns);

/* Asks the kernel if need be, and if the budget allows. */
enum socket_side channels_find_side(struct channels *channels, pid_t pid,
				    const struct channel_end *end, uint64_t time_ns);

/* Finds the other processes that can end a wait of `process` on `end`. */
void channels_find_far_end(struct channels *channels, const struct surveyed *process,
			   const struct channel_end *end, enum wait_direction direction,
			   struct far_end *far);

#endif
