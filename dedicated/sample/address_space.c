#include "dedicated/sample/address_space.h"

#include "dedicated/sample/procfs.h"

#include <elf.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <zlib.h>

#define MAPS_INTERVAL_NS (200 * NS_PER_MS)
#define REPLACEMENT_CHECK_NS (5 * NS_PER_MS)
#define UNLOADING_CHECK_NS (50 * NS_PER_MS)
/* With the headers and the build id. */
#define CHECKED_BYTES 1024
#define MAX_MAPPED_MODULES 16384

struct successor {
	struct mapped_module mapped;
	uint32_t earlier_layout;
};

void space_init(struct address_space *space, struct facts *facts, pid_t pid)
{
	*space = (struct address_space){facts, pid, .successors = INTERN_WITH(struct successor)};
}

void space_free(struct address_space *space)
{
	free(space->modules.items);
	free(space->unsought.items);
	intern_clear(&space->successors);
}

static bool overlap(const struct mapped_module *one, const struct mapped_module *other)
{
	return one->start < other->end && other->start < one->end;
}

void space_add_module(struct address_space *space, struct mapped_module added)
{
	for (size_t i = 0; i < space->modules.count; i++) {
		const struct mapped_module *known = &space->modules.items[i];

		if (!overlap(known, &added))
			continue;
		if (known->module == added.module && known->start == added.start &&
		    known->end == added.end)
			return;
		/* One of the two came without the library's noticing. */
		if (strcmp(module_at(space->facts, known->module)->build_id,
			   module_at(space->facts, added.module)->build_id) != 0) {
			space->facts->warnings[WARN_MODULES_OVERLAP] = true;
			space->overlaps++;
		}
	}
	if (space->modules.count < MAX_MAPPED_MODULES)
		VECTOR_PUSH(&space->modules, added);
	else
		space->facts->losses[LOST_MODULES]++;
}

void space_add_successor(struct address_space *space, struct mapped_module added, uint32_t layout,
			 uint32_t earlier_layout)
{
	for (size_t i = 0; i < space->modules.count; i++)
		space->modules.items[i].is_contested |= overlap(&space->modules.items[i], &added);
	*(struct successor *)intern_entry(&space->successors, &layout, sizeof(layout)) =
		(struct successor){added, earlier_layout};
}

static bool holds(const struct mapped_module *module, uint64_t address)
{
	return address >= module->start && address < module->end;
}

static struct mapped_module *known_module(const struct address_space *space, uint64_t address)
{
	struct mapped_module *first = NULL;

	for (size_t i = space->modules.count; !first && i-- > 0;) {
		if (holds(&space->modules.items[i], address))
			first = &space->modules.items[i];
	}
	if (first && !first->is_contested)
		return first;
	for (uint32_t layout = space->view.layout; layout;) {
		int32_t id = intern_find(&space->successors, &layout, sizeof(layout));

		if (id < 0)
			return NULL;

		struct successor *successor = intern_value(&space->successors, id);

		if (holds(&successor->mapped, address))
			return &successor->mapped;
		layout = successor->earlier_layout;
	}
	return first;
}

static bool has_had_successor(const struct address_space *space, uint64_t address)
{
	for (uint32_t id = 0; id < space->successors.count; id++) {
		const struct successor *successor = intern_value(&space->successors, (int32_t)id);

		if (holds(&successor->mapped, address))
			return true;
	}
	return false;
}

/* 0 if it may not be read. */
static uint32_t read_checksum(const struct address_space *space, uint64_t address)
{
	uint8_t bytes[CHECKED_BYTES];
	ssize_t count = procfs_read_memory(space->pid, address, bytes, sizeof(bytes));

	if (count < 0)
		return errno == EFAULT;
	return crc32(0, bytes, count) | 2;
}

/* No source tells when a module that was found in the map is unloaded. */
static bool is_unloaded(const struct address_space *space, struct mapped_module *module)
{
	if (!module->checksum || now_ns() < module->checked_ns + UNLOADING_CHECK_NS)
		return false;

	uint32_t checksum = read_checksum(space, module->start);

	module->checked_ns = now_ns();
	return checksum && checksum != module->checksum;
}

/* Finds a library that the source has not added. */
static void search_maps(struct address_space *space, uint64_t pc, range_list *unsought)
{
	struct file_mapping found;

	/* What is there now need not be what was. */
	if (!has_had_successor(space, pc) && maps_find_file(space->pid, pc, &found, unsought))
		space_add_module(space, (struct mapped_module){
						found.start, found.end, found.bias,
						facts_module_via(space->facts, found.path,
								 found.route, found.build_id),
						.checked_ns = now_ns(),
						.checksum = read_checksum(space, found.start)});
}

/* Generated code may have the place of an unloaded library, with no loading to tell of it. */
static bool is_replaced(const struct address_space *space, struct mapped_module *module,
			uint64_t pc)
{
	char bytes[SELFMAG];

	if (!module->is_removable || !space->view.is_recent)
		return false;
	if (now_ns() > module->checked_ns + REPLACEMENT_CHECK_NS) {
		module->checked_ns = now_ns();
		module->is_replaced =
			procfs_read_memory(space->pid, pc, bytes, 1) == 1 &&
			(procfs_read_memory(space->pid, module->start, bytes, SELFMAG) != SELFMAG ||
			 memcmp(bytes, ELFMAG, SELFMAG) != 0) &&
			procfs_read_memory(space->pid, pc, bytes, 1) == 1;
	}
	return module->is_replaced;
}

static const struct mapped_module *module_with_code(const struct address_space *space, uint64_t pc)
{
	struct mapped_module *module = known_module(space, pc);

	if (module && is_unloaded(space, module)) {
		module->end = module->start;
		return NULL;
	}
	return module && !is_replaced(space, module, pc) ? module : NULL;
}

static bool take_unsought(struct address_space *space, uint64_t pc)
{
	for (size_t i = 0; i < space->unsought.count; i++) {
		struct address_range *range = &space->unsought.items[i];

		if (pc >= range->start && pc < range->end) {
			*range = space->unsought.items[--space->unsought.count];
			return true;
		}
	}
	return false;
}

const struct mapped_module *space_find_module(struct address_space *space, uint64_t pc)
{
	const struct mapped_module *module = module_with_code(space, pc);

	if (module)
		return module;
	if (space->find_more)
		space->find_more(space);
	module = module_with_code(space, pc);
	if (module)
		return module;

	/* Generated code is never found, so only failures are rationed. */
	bool is_rationed = now_ns() < space->maps_read_ns + MAPS_INTERVAL_NS;
	range_list others = {0};

	if (is_rationed && !take_unsought(space, pc))
		return NULL;
	search_maps(space, pc, is_rationed ? &others : &space->unsought);
	free(others.items);
	module = module_with_code(space, pc);
	if (!module && !is_rationed)
		space->maps_read_ns = now_ns();
	return module;
}

void space_add_to_atlas(const struct address_space *space, atlas *modules)
{
	for (size_t i = 0; i < space->modules.count; i++) {
		const struct mapped_module *mapped = &space->modules.items[i];
		bool stays = !mapped->is_contested && !mapped->is_removable && !mapped->checksum;

		VECTOR_PUSH(modules,
			    {mapped->start, mapped->end, mapped->bias, mapped->module,
			     stays ? module_at(space->facts, mapped->module)->unwind : NULL});
	}
}

const struct atlas_entry *atlas_find(const struct atlas_entry *modules, size_t count, uint64_t pc)
{
	while (count-- > 0) {
		if (pc >= modules[count].start && pc < modules[count].end)
			return modules[count].unwind ? &modules[count] : NULL;
	}
	return NULL;
}

static int32_t generated_module(struct address_space *space)
{
	if (space->generated_from_1)
		return space->generated_from_1 - 1;

	char *name = xasprintf("/tmp/perf-%d.map", space->pid);
	char *route = maps_perf_map_route(space->pid);

	space->generated_from_1 = 1 + facts_module_via(space->facts, name, route, "");
	free(name);
	free(route);
	return space->generated_from_1 - 1;
}

code_t space_code(struct address_space *space, uint64_t pc)
{
	const struct mapped_module *module = pc ? space_find_module(space, pc) : NULL;

	if (module)
		return CODE(module->module, pc - module->bias);
	if (!pc)
		return 0;
	return CODE(generated_module(space), pc);
}

code_t space_data(const struct address_space *space, uint64_t address)
{
	const struct mapped_module *module = known_module(space, address);

	return module ? CODE(module->module, address - module->bias) : 0;
}

uint64_t space_address(const struct address_space *space, code_t code)
{
	for (size_t i = space->modules.count; i-- > 0;) {
		if (space->modules.items[i].module == CODE_MODULE(code))
			return CODE_ADDRESS(code) + space->modules.items[i].bias;
	}
	return 0;
}
