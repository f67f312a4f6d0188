/* What the library and the sampler both use, whatever they share. */
#ifndef QPROF_CONTRACT_BASICS_H
#define QPROF_CONTRACT_BASICS_H

#include "lib/contract/newer_kernels.h"

#include <stdbool.h>
#include <stdint.h>
#include <time.h>

#define THREAD_NAME_BYTES 64
#define COMM_BYTES 16
#define COMMAND_BYTES 2048
#define LABEL_BYTES 128
#define CLASS_STACK_DEPTH 8

/* Relaxed, for fields with one writer whose readers need no other field to agree with them. */
#define LOAD(field) __atomic_load_n(&(field), __ATOMIC_RELAXED)
#define STORE(field, value) __atomic_store_n(&(field), (value), __ATOMIC_RELAXED)
#define LOAD_ACQUIRE(field) __atomic_load_n(&(field), __ATOMIC_ACQUIRE)
#define STORE_RELEASE(field, value) __atomic_store_n(&(field), (value), __ATOMIC_RELEASE)

#define NS_PER_US 1000ULL
#define NS_PER_MS 1000000ULL
#define NS_PER_S 1000000000ULL

static inline uint64_t clock_ns(clockid_t clock)
{
	struct timespec now = {0};

	clock_gettime(clock, &now);
	return now.tv_sec * NS_PER_S + now.tv_nsec;
}

static inline uint64_t now_ns(void)
{
	return clock_ns(CLOCK_MONOTONIC);
}

static inline uint64_t hash_step(uint64_t hash, uint64_t word)
{
	return ((hash << 23 | hash >> 41) ^ word) * 0x9e3779b97f4a7c15;
}

/* States whose exact time is kept, so that the sampler can correct its samples of them. */
enum timed_state {
	TIMED_WAITING,
	TIMED_LEADING_TEAM,
	TIMED_COUNT,
};

#endif
