/* The enumerations of profile.json. docs/profile-format.md describes the file. */
#ifndef QPROF_CONTRACT_PROFILE_H
#define QPROF_CONTRACT_PROFILE_H

#include <stdbool.h>

#define PROFILE_FORMAT "qprof"
#define PROFILE_VERSION 2

/* Profiles store these numbers and names, so every list here may only grow at its end. */

/* An index that refers to nothing. */
#define PROFILE_NONE (-1)

#define THREAD_STATES(X)                                                                           \
	X(STATE_BUSY, "busy")                                                                      \
	X(STATE_SPINNING, "spinning")                                                              \
	X(STATE_READY, "ready")                                                                    \
	X(STATE_BLOCKED, "blocked")                                                                \
	X(STATE_WASTING, "wasting") /* stored as busy, with a waste */

/* Why time on a CPU does no work. */
#define WASTE_KINDS(X)                                                                             \
	X(WASTE_FALSE_SHARING, "false_sharing")                                                    \
	X(WASTE_TRUE_SHARING, "true_sharing")                                                      \
	X(WASTE_CONTENTION, "contention")                                                          \
	X(WASTE_GRANULARITY, "granularity")                                                        \
	X(WASTE_PAGING, "paging")

/* Why a thread is not working. */
#define WAIT_REASONS(X)                                                                            \
	X(REASON_NONE, "none")                                                                     \
	X(REASON_OBJECT, "object")                                                                 \
	X(REASON_SLEEP, "sleep")                                                                   \
	X(REASON_IO, "io")                                                                         \
	X(REASON_REQUEST, "request")                                                               \
	X(REASON_PAGE_FAULT, "page_fault")                                                         \
	X(REASON_HIDDEN_LOCK, "hidden_lock")                                                       \
	X(REASON_CHILD, "child")                                                                   \
	X(REASON_STOPPED, "stopped")                                                               \
	X(REASON_UNKNOWN, "unknown")

/* What a thread that sleeps on descriptors waits for. */
enum wait_direction {
	DIRECTION_NONE,  /* neither, both, or unknown */
	DIRECTION_INPUT, /* something to read */
	DIRECTION_ROOM,  /* room to write */
	DIRECTION_REPLY, /* something to read, on connections that the program made as a client */
	DIRECTION_COUNT,
};

/* What is known of the cache line that a busy thread was sampled at. */
enum line_sign {
	LINE_UNREMARKABLE,
	LINE_WRITTEN, /* outside the thread's own frames; no other was seen on it */
	LINE_PASSED,  /* between threads, of which one writes it */
};

/* Who can end a wait. */
enum wait_family {
	FAMILY_LOCK,    /* the holders */
	FAMILY_BARRIER, /* the members that have not arrived */
	FAMILY_SIGNAL,  /* whoever signals later */
	FAMILY_JOIN,    /* the joined thread */
	FAMILY_IDLE,    /* whoever brings new work */
};

#define OBJECT_KINDS(X)                                                                            \
	X(KIND_MUTEX, "mutex", FAMILY_LOCK)                                                        \
	X(KIND_RWLOCK, "rwlock", FAMILY_LOCK)                                                      \
	X(KIND_SPINLOCK, "spinlock", FAMILY_LOCK)                                                  \
	X(KIND_CONDITION, "condition", FAMILY_SIGNAL)                                              \
	X(KIND_BARRIER, "barrier", FAMILY_BARRIER)                                                 \
	X(KIND_SEMAPHORE, "semaphore", FAMILY_SIGNAL)                                              \
	X(KIND_ONCE, "once", FAMILY_LOCK)                                                          \
	X(KIND_JOIN, "join", FAMILY_JOIN)                                                          \
	X(KIND_FUTEX, "futex", FAMILY_SIGNAL)                                                      \
	X(KIND_POLL, "poll", FAMILY_SIGNAL)                                                        \
	X(KIND_USER_LOCK, "user", FAMILY_LOCK)                                                     \
	X(KIND_USER_WAIT, "user", FAMILY_SIGNAL)                                                   \
	X(KIND_OMP_BARRIER, "omp_barrier", FAMILY_BARRIER)                                         \
	X(KIND_OMP_IDLE, "omp_idle", FAMILY_IDLE)                                                  \
	X(KIND_OMP_CRITICAL, "omp_critical", FAMILY_LOCK)                                          \
	X(KIND_OMP_ATOMIC, "omp_atomic", FAMILY_LOCK)                                              \
	X(KIND_OMP_LOCK, "omp_lock", FAMILY_LOCK)                                                  \
	X(KIND_OMP_ORDERED, "omp_ordered", FAMILY_SIGNAL)                                          \
	X(KIND_OMP_DOACROSS, "omp_doacross", FAMILY_SIGNAL)                                        \
	X(KIND_OMP_TASKWAIT, "omp_taskwait", FAMILY_SIGNAL)                                        \
	X(KIND_MPI_WAIT, "mpi_wait", FAMILY_SIGNAL)                                                \
	X(KIND_MPI_COLLECTIVE, "mpi_collective", FAMILY_BARRIER)                                   \
	X(KIND_POLLED_LOCK, "spinlock", FAMILY_LOCK)                                               \
	X(KIND_POLLED_BARRIER, "barrier", FAMILY_BARRIER)

#define PROFILE_ENUMERATOR(enumerator, ...) enumerator,

enum thread_state {
	THREAD_STATES(PROFILE_ENUMERATOR) STATE_COUNT
};

enum waste_kind {
	WASTE_KINDS(PROFILE_ENUMERATOR) WASTE_KIND_COUNT
};

enum wait_reason {
	WAIT_REASONS(PROFILE_ENUMERATOR) REASON_COUNT
};

enum object_kind {
	OBJECT_KINDS(PROFILE_ENUMERATOR) KIND_COUNT
};

/* What an OpenMP runtime hands out one at a time. */
enum piece_kind {
	PIECE_TASK,
	PIECE_CHUNK,
	PIECE_KIND_COUNT,
};

enum frame_kind {
	FRAME_CODE,
	FRAME_HELD,
	FRAME_THREAD,
};

/* A snapshot's `awaited` is an index into `thread_sets`, or one of these. */
enum awaited {
	AWAITED_UNKNOWN = -1,
	AWAITED_HANDOFF = -2,
	AWAITED_TIMEOUT = -3,
	AWAITED_NEVER = -4,
};

/* The stage of a snapshot that stands for time when recording was paused. */
#define STAGE_PAUSED (-1)

/* Bucket 0 counts waits under 256 ns; each next one ends at twice the last; the last has no end. */
#define WAIT_BUCKETS 28
#define WAIT_FIRST_BUCKET_BITS 8

static inline const char *object_kind_name(enum object_kind kind)
{
#define KIND_NAME(kind, name, family) name,
	static const char *const names[] = {OBJECT_KINDS(KIND_NAME)};
#undef KIND_NAME
	return names[kind];
}

static inline enum wait_family object_kind_family(enum object_kind kind)
{
#define KIND_FAMILY(kind, name, family) family,
	static const enum wait_family families[] = {OBJECT_KINDS(KIND_FAMILY)};
#undef KIND_FAMILY
	return families[kind];
}

static inline bool object_kind_never_spins(enum object_kind kind)
{
	return kind <= KIND_FUTEX && kind != KIND_SPINLOCK;
}

static inline bool object_kind_is_mpi(enum object_kind kind)
{
	return kind == KIND_MPI_WAIT || kind == KIND_MPI_COLLECTIVE;
}

#endif
