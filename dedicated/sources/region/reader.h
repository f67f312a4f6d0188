/* The state of the region's source, and checked access to the memory that it reads. */
#ifndef QPROF_SOURCES_REGION_READER_H
#define QPROF_SOURCES_REGION_READER_H

#include "dedicated/sample/source.h"
#include "lib/contract/region.h"

struct reader {
	struct source source;
	struct address_space space;
	struct facts *facts;

	struct region_header *header; /* untrusted, and moved by reader_map_more() */
	size_t mapped_bytes;
	size_t file_bytes;
	ino_t inode;
	bool is_cut;                 /* there was no room to map all that it uses */
	VECTOR(uint32_t) slot_pages; /* a private copy, so that a slot once seen stays readable */

	uint32_t catalog_scanned;
	struct intern classes;       /* a catalog id -> the sampler's class */
	struct intern merged_labels; /* the catalog ids of those that became "[others]" */
	struct intern origins;       /* a catalog id -> its node */
	struct intern paths;         /* a shadow stack's hash -> its node */
	uint32_t paths_layout;       /* these two are the space's, as of `paths` */
	uint32_t paths_overlaps;

	uint64_t exits_collected;
	uint64_t triggers_collected;
};

static inline struct reader *reader_of(struct source *source)
{
	return (struct reader *)source;
}

bool reader_map(struct reader *reader, int fd);

/* Follows the region's growth. */
void reader_map_more(struct reader *reader);

/* `bytes` of the region, or NULL if they lie outside it. */
void *reader_at(const struct reader *reader, uint32_t page, size_t bytes);

uint32_t reader_slot_count(const struct reader *reader);

/* NULL if there is none, as for -1. */
struct slot *reader_slot(struct reader *reader, int32_t index);

#endif
