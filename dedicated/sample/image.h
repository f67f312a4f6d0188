/* One process from its start or exec until its end or next exec, and the region that it shares. */
#ifndef QPROF_SAMPLE_IMAGE_H
#define QPROF_SAMPLE_IMAGE_H

#include "dedicated/sample/channels.h"
#include "dedicated/sample/facts.h"

#include <sys/types.h>

struct mapped_module {
	uint64_t start;
	uint64_t end;
	uint64_t bias;
	int32_t module;
	bool is_contested; /* a successor has been in its place */
	bool is_removable;
	bool is_replaced; /* by memory that is no module, as of checked_ns */
	uint64_t checked_ns;
};

/* What addresses mean. */
struct address_view {
	uint32_t layout;
	bool is_recent; /* so what is mapped now bears on it */
};

struct image {
	struct facts *facts;
	pid_t pid;
	pid_t parent_pid; /* or 0 */
	int32_t process;
	bool is_title_read;
	uint64_t start_ns;
	bool has_handed_over; /* its first thread, to the program that it executed */

	/* Untrusted, and moved by image_refresh(). NULL if the process has no libqprof. */
	struct region_header *header;
	size_t mapped_bytes;
	bool is_cut; /* there was no room to map all that it uses */
	size_t file_bytes;
	ino_t inode;

	VECTOR(struct mapped_module) modules; /* the first in each place */
	struct intern successors;             /* a layout -> struct successor */
	struct address_view view;
	uint32_t paths_layout;
	struct intern merged_labels; /* the catalog ids of those that became "[others]" */
	uint32_t catalog_scanned;
	uint64_t maps_read_ns;
	struct intern classes; /* a catalog id -> the sampler's class */
	struct intern origins; /* a catalog id -> its node */
	struct intern paths;   /* a shadow stack's hash -> its node */

	VECTOR(struct task *) slot_tasks;  /* by slot; NULL where there is none */
	VECTOR(struct task *) stray_tasks; /* threads that have no slot */
	struct inventory inventory;
	int kernel_threads;
	uint64_t exits_collected;
	uint64_t triggers_collected;
	uint64_t unseen_snapshots; /* in which /proc had nothing on it */
	uint64_t exec_ns;          /* when it seemed to be running another program, or 0 */
	uint64_t other_stack;      /* the last start of a stack that made it seem so */
};

/* Takes over `region_fd`, which may be -1. NULL if it is not a usable region. */
struct image *image_open(struct facts *facts, pid_t pid, int region_fd);
void image_close(struct image *image);

/* Follows the region's growth and the modules that it lists. */
void image_refresh(struct image *image);

/* From now on addresses mean what they did at `time_ns`. A refresh returns to the present. */
void image_look_at(struct image *image, uint64_t time_ns);

/* `bytes` of the region, or NULL if they lie outside it. */
void *image_at(const struct image *image, uint32_t page, size_t bytes);

uint32_t image_slot_count(const struct image *image);
struct slot *image_slot(const struct image *image, uint32_t index);

/* A private copy of a catalog entry, with its strings terminated. */
bool image_entry(const struct image *image, uint64_t id, enum entry_type type,
		 struct catalog_entry *entry);

const struct mapped_module *image_find_module(struct image *image, uint64_t pc);

/* For an address of code; 0 stays 0. */
code_t image_code(struct image *image, uint64_t pc);

/* For the call before a return address. */
static inline code_t image_call_site(struct image *image, uint64_t return_address)
{
	return return_address ? image_code(image, return_address - 1) : 0;
}

/* For a static variable; 0 for any other address. */
code_t image_data(const struct image *image, uint64_t address);

/* The sampler's id for a class, or -1. */
int32_t image_class(struct image *image, uint32_t id);

/* The sampler's id for a stage, or STAGE_PAUSED; for an event, or -1. */
int32_t image_stage(struct image *image, uint32_t id);
int32_t image_event(struct image *image, uint32_t id);

#endif
