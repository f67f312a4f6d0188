/* What qprof's processes inherit along with the program, and must not keep open or busy. */
#ifndef QPROF_SERVE_INHERITED_H
#define QPROF_SERVE_INHERITED_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/stat.h>
#include <sys/types.h>

/* Keeps new descriptors from the numbers of closed standard streams, which exec closes again. */
void inherited_fill_streams(void);

/* Points a standard stream at /dev/null. */
void inherited_drop(int stream);

/* Lets go of the directory and of all but standard error and two more descriptors, or -1. */
void inherited_drop_all(int kept, int also_kept);

/*
 * Standard error is needed for a last word, after the program's end. But the reader of a pipe or
 * socket must see its end once a program that goes on has closed it.
 */
struct stderr_loan {
	pid_t program;
	struct stat file;
	bool seemed_closed;
	uint64_t begin_ns;
	uint64_t look_ns; /* when to review it, or 0 for never */
};

void stderr_loan_begin(struct stderr_loan *loan, pid_t program);
void stderr_loan_review(struct stderr_loan *loan, uint64_t time_ns);

#endif
