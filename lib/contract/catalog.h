/* Things in the region that are described once and then referred to by id. Ids start at 1. */
#ifndef QPROF_CONTRACT_CATALOG_H
#define QPROF_CONTRACT_CATALOG_H

#include "lib/contract/basics.h"

#define CATALOG_CHUNK_ENTRIES 128
#define CATALOG_CHUNKS 512
#define CATALOG_ENTRIES (CATALOG_CHUNK_ENTRIES * CATALOG_CHUNKS)
#define ORIGIN_WORDS 62

enum entry_type {
	ENTRY_UNFINISHED,
	ENTRY_MODULE,
	ENTRY_CLASS,
	ENTRY_ORIGIN,
	ENTRY_STAGE,
	ENTRY_EVENT,
};

/*
 * A library may be loaded where another was, so an address means something only in a layout. That
 * is the id of the latest such successor, whose entry's own layout leads to the one before. An
 * address in none of that chain belongs to the module that was there first. The first layout is 0.
 */
#define UNKNOWN_LAYOUT CATALOG_ENTRIES
#define LAYOUT_RING 128

struct layout_change {
	uint64_t time_ns;
	uint32_t layout;
};

struct module_entry {
	uint64_t start;
	uint64_t end;
	uint64_t bias;
	uint8_t build_id_bytes;
	uint8_t build_id[32];
	uint8_t is_removable;
	uint8_t is_successor;
	char path[445];
};

/* Objects that count as one. The name is preferred to the variable, and that to the stack. */
struct class_entry {
	uint32_t kind;
	uint32_t object_bytes;
	uint64_t variable; /* the address of a static object, or 0 */
	uint64_t body;     /* the OpenMP region that this is the closing barrier of, or 0 */
	uint64_t stack[CLASS_STACK_DEPTH]; /* return addresses, innermost first, then zeros */
	char name[LABEL_BYTES];
};

/* A call stack that others continue: `functions` frames as on a shadow stack, then `returns`. */
struct origin_entry {
	uint16_t functions;
	uint16_t returns;  /* return addresses, outermost first */
	uint8_t rooted;    /* the returns reach down to the last of the functions */
	uint8_t is_thread; /* a thread starts here, in `start` */
	uint8_t is_openmp;
	uint64_t start;
	uint64_t words[ORIGIN_WORDS - 1];
};

struct catalog_entry {
	uint32_t type; /* set last */
	uint32_t layout;
	union {
		struct module_entry module;
		struct class_entry object_class;
		struct origin_entry origin;
		char label[LABEL_BYTES]; /* of a stage or an event */
	};
};

_Static_assert(sizeof(struct catalog_entry) == 512, "chunks fill whole pages");

/* The classes that need no entry: one per kind, for objects that found the catalog full. */
#define OVERFLOW_CLASS(kind) (CATALOG_ENTRIES + (uint32_t)(kind))
/* The stage of a process between qprof_pause() and qprof_resume(). */
#define PAUSED_STAGE CATALOG_ENTRIES

#endif
