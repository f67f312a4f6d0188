/* What the samples show of cache lines that several threads use. */
#ifndef QPROF_SAMPLE_SHARED_LINES_H
#define QPROF_SAMPLE_SHARED_LINES_H

#include <stdint.h>

#define SHARING_SITE_DEPTH 4

/* A key of facts.sharing_sites: an instruction and its callers, as codes. */
struct sharing_site {
	uint64_t stack[SHARING_SITE_DEPTH];
};

/* Two touches of a line conflict if they are by different threads and CPUs, and one writes. */
struct sharing_evidence {
	int32_t partner;        /* leads to the first of the sites that it conflicts with */
	uint64_t simultaneous;  /* conflicts between samples of one moment */
	uint64_t nearby;        /* and between samples up to NEARBY_MOMENTS before or after that */
	uint64_t concurrent;    /* and with a touch when this thread was in the same loop */
	uint64_t common_writes; /* writes that had a conflict over their very bytes */
	uint64_t own_writes;    /* writes whose bytes had been touched, but without one */
	uint64_t samples;
	uint64_t interleaved;  /* those that witness a sweep over alternate elements */
	uint64_t late_samples; /* that each stand for several, and those in all */
	double late_weight;
	uint64_t updates;       /* samples on bytes that their thread writes */
	uint64_t plain_updates; /* on a line that no atomic instruction uses */
	uint64_t floating_updates;
	uint64_t plain_reads; /* other samples, on a line that only plain stores change */
	/* Between pairs of updates in one loop: its rounds, and the time that updates stand for. */
	uint64_t pairs, rounds, update_ns;
	uint64_t loop_ns;       /* what all the samples stand for */
	uint64_t erratic_pairs; /* the loop had begun again, or the register was not its count */
};

#define NEARBY_MOMENTS 4
/*
 * A thread loses a line only as often as others take it. So if they were seen on it this many times
 * less, most of its own time there is not spent on getting it back.
 */
#define LOPSIDED 8
/* A stack that stands for more is of a thread whose ticks mostly find it with the line to itself.
 */
#define TELLING_WEIGHT 1.5

#define UNSEEN_WRITER (-1)

enum memory_kind {
	MEMORY_HEAP,
	MEMORY_STACK,
	MEMORY_STATIC,
};

/* A key of facts.sharing_uses, whose values count samples. */
struct sharing_use {
	uint64_t variable; /* a code, or 0 */
	int32_t site;
	int32_t thread;  /* or UNSEEN_WRITER: the bytes changed while the site's thread read others
			  */
	uint16_t offset; /* in the line */
	uint16_t bytes;
	uint16_t writes;
	uint16_t memory;
};

#endif
