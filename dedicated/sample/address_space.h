/* Which module lies where in one program, now and earlier in its run. */
#ifndef QPROF_SAMPLE_ADDRESS_SPACE_H
#define QPROF_SAMPLE_ADDRESS_SPACE_H

#include "dedicated/sample/facts.h"
#include "dedicated/sample/maps.h"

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
	uint32_t checksum; /* of its first bytes, if it was found in the kernel's map; or 0 */
};

/* What addresses mean. */
struct address_view {
	uint32_t layout;
	bool is_recent; /* so what is mapped now bears on it */
};

/*
 * A successor is a module that was loaded where another had been. Each begins a layout, which its
 * source numbers; the first is 0. Modules that no source adds are found in the kernel's map.
 */
struct address_space {
	struct facts *facts;
	pid_t pid;
	struct address_view view;
	uint32_t overlaps; /* how often a module has taken another's place unannounced */
	/* Lets the source add modules when an address is in none; or NULL. */
	void (*find_more)(struct address_space *space);

	VECTOR(struct mapped_module) modules; /* the first in each place */
	struct intern successors;             /* a layout -> struct successor */
	uint64_t maps_read_ns;                /* when a search of the map last failed */
	range_list unsought;                  /* code of files, which that search passed over */
	int32_t generated_from_1;             /* the module of its generated code, or 0 */
};

/* A copy of where modules lie, for a thread without the recording's lock. */
struct atlas_entry {
	uint64_t start, end, bias;
	int32_t module;
	struct unwind_table *unwind; /* NULL if only the space can tell what is there now */
};

typedef VECTOR(struct atlas_entry) atlas;

void space_init(struct address_space *space, struct facts *facts, pid_t pid);
void space_free(struct address_space *space);

void space_add_module(struct address_space *space, struct mapped_module added);
void space_add_successor(struct address_space *space, struct mapped_module added, uint32_t layout,
			 uint32_t earlier_layout);

const struct mapped_module *space_find_module(struct address_space *space, uint64_t pc);

void space_add_to_atlas(const struct address_space *space, atlas *modules);

/* NULL unless the address is surely in one of these modules. */
const struct atlas_entry *atlas_find(const struct atlas_entry *modules, size_t count, uint64_t pc);

/* For an address of code; 0 stays 0. */
code_t space_code(struct address_space *space, uint64_t pc);

/* For the call before a return address. */
static inline code_t space_call_site(struct address_space *space, uint64_t return_address)
{
	return return_address ? space_code(space, return_address - 1) : 0;
}

/* For a static variable; 0 for any other address. */
code_t space_data(const struct address_space *space, uint64_t address);

/* Where that is in the process, or 0. */
uint64_t space_address(const struct address_space *space, code_t code);

#endif
