#include "dedicated/sample/image.h"

#include "dedicated/sample/maps.h"
#include "dedicated/sample/procfs.h"

#include <elf.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#define MAPS_INTERVAL_NS (200 * NS_PER_MS)
#define REPLACEMENT_CHECK_NS (5 * NS_PER_MS)
#define MAX_MAPPED_MODULES 16384
#define MAX_CLASSES (1U << 16)
#define MAX_LABELS 1024
/* Entries finish out of order, so some lie beyond the count of finished ones. */
#define CATALOG_LOOKAHEAD 8

struct successor {
	struct mapped_module mapped;
	uint32_t earlier_layout;
};

static bool map_region(struct image *image, int fd)
{
	struct stat status;
	int seals = fcntl(fd, F_GET_SEALS);

	if (seals < 0 || !(seals & F_SEAL_SHRINK) || fstat(fd, &status) != 0 ||
	    (size_t)status.st_size < sizeof(*image->header))
		return false;
	image->file_bytes = status.st_size;
	image->inode = status.st_ino;
	image->mapped_bytes = sizeof(*image->header);

	void *memory = mmap(NULL, image->mapped_bytes, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

	image->header = memory == MAP_FAILED ? NULL : memory;
	return image->header;
}

struct image *image_open(struct facts *facts, pid_t pid, int region_fd)
{
	struct image *image = xcalloc(1, sizeof(*image));

	*image = (struct image){facts, pid, .start_ns = now_ns()};
	image->classes = image->origins = image->paths = INTERN_WITH(int32_t);
	image->successors = INTERN_WITH(struct successor);
	if (region_fd < 0)
		return image;

	bool mapped = map_region(image, region_fd);

	close(region_fd);
	if (!mapped) {
		free(image);
		return NULL;
	}

	uint64_t start_ns = LOAD(image->header->start_ns);

	if (start_ns < image->start_ns && start_ns + 10 * NS_PER_S > image->start_ns)
		image->start_ns = start_ns;
	return image;
}

void image_close(struct image *image)
{
	if (image->header)
		munmap(image->header, image->mapped_bytes);
	free(image->modules.items);
	free(image->inventory.ends.items);
	free(image->slot_tasks.items);
	free(image->stray_tasks.items);
	intern_clear(&image->successors);
	intern_clear(&image->merged_labels);
	intern_clear(&image->classes);
	intern_clear(&image->origins);
	intern_clear(&image->paths);
	free(image);
}

void *image_at(const struct image *image, uint32_t page, size_t bytes)
{
	uint64_t offset = (uint64_t)page * REGION_PAGE_BYTES;

	if (!page || !image->header || offset + bytes > image->mapped_bytes)
		return NULL;
	return (char *)image->header + offset;
}

uint32_t image_slot_count(const struct image *image)
{
	uint32_t count = image->header ? LOAD(image->header->slot_count) : 0;

	return count < MAX_SLOTS ? count : MAX_SLOTS;
}

struct slot *image_slot(const struct image *image, uint32_t index)
{
	if (!image->header || index >= MAX_SLOTS)
		return NULL;
	return image_at(image, LOAD(image->header->slot_pages[index]), sizeof(struct slot));
}

static const struct catalog_entry *shared_entry(const struct image *image, uint64_t id)
{
	if (!image->header || !id || id >= CATALOG_ENTRIES)
		return NULL;

	const struct catalog_entry *chunk =
		image_at(image, LOAD(image->header->catalog_pages[id / CATALOG_CHUNK_ENTRIES]),
			 CATALOG_CHUNK_ENTRIES * sizeof(*chunk));

	return chunk ? &chunk[id % CATALOG_CHUNK_ENTRIES] : NULL;
}

bool image_entry(const struct image *image, uint64_t id, enum entry_type type,
		 struct catalog_entry *entry)
{
	const struct catalog_entry *shared = shared_entry(image, id);

	/* Acquire: catalog_append() sets the type last. */
	if (!shared || LOAD_ACQUIRE(shared->type) != type)
		return false;
	*entry = *shared;
	if (type == ENTRY_MODULE)
		entry->module.path[sizeof(entry->module.path) - 1] = '\0';
	else if (type == ENTRY_CLASS)
		entry->object_class.name[LABEL_BYTES - 1] = '\0';
	else if (type != ENTRY_ORIGIN)
		entry->label[LABEL_BYTES - 1] = '\0';
	return true;
}

static bool overlap(const struct mapped_module *one, const struct mapped_module *other)
{
	return one->start < other->end && other->start < one->end;
}

static void add_module(struct image *image, struct mapped_module added)
{
	for (size_t i = 0; i < image->modules.count; i++) {
		const struct mapped_module *known = &image->modules.items[i];

		if (!overlap(known, &added))
			continue;
		if (known->module == added.module && known->start == added.start &&
		    known->end == added.end)
			return;
		/* One of the two came without the library's noticing. */
		if (strcmp(module_at(image->facts, known->module)->build_id,
			   module_at(image->facts, added.module)->build_id) != 0) {
			image->facts->warnings[WARN_MODULES_OVERLAP] = true;
			intern_clear(&image->paths);
		}
	}
	if (image->modules.count < MAX_MAPPED_MODULES)
		VECTOR_PUSH(&image->modules, added);
	else
		image->facts->losses[LOST_MODULES]++;
}

static void add_published_module(struct image *image, uint32_t id,
				 const struct catalog_entry *published)
{
	const struct module_entry *entry = &published->module;
	char build_id[2 * sizeof(entry->build_id) + 1] = "";

	for (size_t i = 0; i < entry->build_id_bytes && i < sizeof(entry->build_id); i++)
		snprintf(&build_id[2 * i], 3, "%02x", entry->build_id[i]);

	struct mapped_module mapped = {entry->start, entry->end, entry->bias,
				       facts_module(image->facts, entry->path, build_id),
				       .is_removable = entry->is_removable};

	if (!entry->is_successor) {
		add_module(image, mapped);
		return;
	}
	for (size_t i = 0; i < image->modules.count; i++)
		image->modules.items[i].is_contested |= overlap(&image->modules.items[i], &mapped);
	*(struct successor *)intern_entry(&image->successors, &id, sizeof(id)) = (struct successor){
		mapped, published->layout < id ? published->layout : UNKNOWN_LAYOUT};
}

static void scan_catalog(struct image *image)
{
	uint64_t count = LOAD(image->header->catalog_count);
	struct catalog_entry entry;

	/* An entry that stays unfinished, because its thread died, is given up on in the end. */
	while (image->catalog_scanned < count && image->catalog_scanned < CATALOG_ENTRIES) {
		uint32_t id = image->catalog_scanned + 1;
		const struct catalog_entry *shared = shared_entry(image, id);

		if ((!shared || LOAD(shared->type) == ENTRY_UNFINISHED) &&
		    id + CATALOG_LOOKAHEAD > count)
			return;
		if (image_entry(image, id, ENTRY_MODULE, &entry))
			add_published_module(image, id, &entry);
		image->catalog_scanned = id;
	}
}

static bool map_more(struct image *image, size_t bytes)
{
	if (bytes > image->file_bytes)
		bytes = image->file_bytes;
	if (bytes <= image->mapped_bytes)
		return true;

	void *moved = mremap(image->header, image->mapped_bytes, bytes, MREMAP_MAYMOVE);

	if (moved == MAP_FAILED)
		return false;
	image->header = moved;
	image->mapped_bytes = bytes;
	return true;
}

void image_refresh(struct image *image)
{
	if (!image->header)
		return;

	/* A margin, since the region can grow again before the next look. */
	size_t used_bytes = LOAD(image->header->used_bytes);
	size_t margin_bytes = (1 << 20) + used_bytes;

	if (used_bytes <= image->file_bytes && used_bytes + margin_bytes / 2 > image->mapped_bytes)
		image->is_cut =
			!map_more(image, used_bytes + margin_bytes) && !map_more(image, used_bytes);
	scan_catalog(image);
	image_look_at(image, UINT64_MAX);
}

static uint32_t layout_at(const struct region_header *header, uint64_t time_ns)
{
	/* Acquire: modules_publish_layout() counts a change last. */
	uint64_t count = LOAD_ACQUIRE(header->layout_count);

	/* The oldest may be being overwritten. */
	for (uint64_t age = 1; age <= count && age < LAYOUT_RING; age++) {
		const struct layout_change *change = &header->layouts[(count - age) % LAYOUT_RING];

		if (LOAD(change->time_ns) <= time_ns)
			return LOAD(change->layout);
	}
	return count ? UNKNOWN_LAYOUT : 0;
}

void image_look_at(struct image *image, uint64_t time_ns)
{
	image->view =
		(struct address_view){image->header ? layout_at(image->header, time_ns) : 0, true};
	if (image->view.layout == image->paths_layout)
		return;
	scan_catalog(image);
	intern_clear(&image->paths);
	image->paths_layout = image->view.layout;
}

static bool holds(const struct mapped_module *module, uint64_t address)
{
	return address >= module->start && address < module->end;
}

static struct mapped_module *known_module(const struct image *image, uint64_t address)
{
	struct mapped_module *first = NULL;

	for (size_t i = image->modules.count; !first && i-- > 0;) {
		if (holds(&image->modules.items[i], address))
			first = &image->modules.items[i];
	}
	if (first && !first->is_contested)
		return first;
	for (uint32_t layout = image->view.layout; layout;) {
		int32_t id = intern_find(&image->successors, &layout, sizeof(layout));

		if (id < 0)
			return NULL;

		struct successor *successor = intern_value(&image->successors, id);

		if (holds(&successor->mapped, address))
			return &successor->mapped;
		layout = successor->earlier_layout;
	}
	return first;
}

static bool has_had_successor(const struct image *image, uint64_t address)
{
	for (uint32_t id = 0; id < image->successors.count; id++) {
		const struct successor *successor = intern_value(&image->successors, (int32_t)id);

		if (holds(&successor->mapped, address))
			return true;
	}
	return false;
}

/* Finds a library that libqprof has not noticed, or any in a process without libqprof. */
static void search_maps(struct image *image, uint64_t pc)
{
	struct file_mapping found;

	/* What is there now need not be what was. */
	if (!has_had_successor(image, pc) && maps_find_file(image->pid, pc, &found))
		add_module(image, (struct mapped_module){
					  found.start, found.end, found.bias,
					  facts_module(image->facts, found.path, found.build_id),
					  .is_contested = false});
}

/* Generated code may have the place of an unloaded library, with no loading to tell of it. */
static bool is_replaced(const struct image *image, struct mapped_module *module, uint64_t pc)
{
	char bytes[SELFMAG];

	if (!module->is_removable || !image->view.is_recent)
		return false;
	if (now_ns() > module->checked_ns + REPLACEMENT_CHECK_NS) {
		module->checked_ns = now_ns();
		module->is_replaced =
			procfs_read_memory(image->pid, pc, bytes, 1) == 1 &&
			(procfs_read_memory(image->pid, module->start, bytes, SELFMAG) != SELFMAG ||
			 memcmp(bytes, ELFMAG, SELFMAG) != 0) &&
			procfs_read_memory(image->pid, pc, bytes, 1) == 1;
	}
	return module->is_replaced;
}

static const struct mapped_module *module_with_code(const struct image *image, uint64_t pc)
{
	struct mapped_module *module = known_module(image, pc);

	return module && !is_replaced(image, module, pc) ? module : NULL;
}

const struct mapped_module *image_find_module(struct image *image, uint64_t pc)
{
	const struct mapped_module *module = module_with_code(image, pc);

	if (module)
		return module;
	if (image->header)
		scan_catalog(image);
	module = module_with_code(image, pc);
	if (module || now_ns() < image->maps_read_ns + MAPS_INTERVAL_NS)
		return module;
	search_maps(image, pc);
	module = module_with_code(image, pc);
	/* Generated code is never found, so only failures are rationed. */
	if (!module)
		image->maps_read_ns = now_ns();
	return module;
}

code_t image_code(struct image *image, uint64_t pc)
{
	const struct mapped_module *module = pc ? image_find_module(image, pc) : NULL;
	char generated[32];

	if (module)
		return CODE(module->module, pc - module->bias);
	if (!pc)
		return 0;
	snprintf(generated, sizeof(generated), "/tmp/perf-%d.map", image->pid);
	return CODE(facts_module(image->facts, generated, ""), pc);
}

code_t image_data(const struct image *image, uint64_t address)
{
	const struct mapped_module *module = known_module(image, address);

	return module ? CODE(module->module, address - module->bias) : 0;
}

static int32_t overflow_class(struct facts *facts, enum object_kind kind)
{
	return intern_add(&facts->classes, &(struct object_class){.kind = kind},
			  sizeof(struct object_class), NULL);
}

int32_t image_class(struct image *image, uint32_t id)
{
	struct catalog_entry entry;
	const struct class_entry *shared = &entry.object_class;

	if (id >= OVERFLOW_CLASS(0))
		return id < OVERFLOW_CLASS(KIND_COUNT)
			       ? overflow_class(image->facts, id - OVERFLOW_CLASS(0))
			       : -1;

	int32_t known = intern_find(&image->classes, &id, sizeof(id));

	if (known >= 0)
		return *(const int32_t *)intern_value(&image->classes, known);
	if (!image_entry(image, id, ENTRY_CLASS, &entry) || shared->kind >= KIND_COUNT)
		return -1;
	scan_catalog(image);

	struct address_view view = image->view;

	image->view = (struct address_view){.layout = entry.layout};

	struct object_class found = {shared->kind,
				     shared->object_bytes,
				     image_data(image, shared->variable),
				     image_code(image, shared->body),
				     {0},
				     ""};

	for (size_t i = 0; i < CLASS_STACK_DEPTH; i++)
		found.stack[i] = image_call_site(image, shared->stack[i]);
	image->view = view;
	memcpy(found.name, shared->name, strlen(shared->name));

	struct intern *classes = &image->facts->classes;
	bool has_room =
		classes->count < MAX_CLASSES || intern_find(classes, &found, sizeof(found)) >= 0;
	int32_t class_id = has_room ? intern_add(classes, &found, sizeof(found), NULL)
				    : overflow_class(image->facts, shared->kind);

	image->facts->runtime_losses[LOSS_CATALOG] += !has_room;
	*(int32_t *)intern_entry(&image->classes, &id, sizeof(id)) = class_id;
	return class_id;
}

static int32_t find_label(struct image *image, struct intern *labels, enum entry_type type,
			  uint32_t id)
{
	struct catalog_entry entry;

	if (!image_entry(image, id, type, &entry))
		return -1;
	/* The stages begin with the one that has no name. */
	if (labels->count < MAX_LABELS + (type == ENTRY_STAGE) ||
	    intern_find(labels, entry.label, strlen(entry.label) + 1) >= 0)
		return intern_string(labels, entry.label);

	bool is_new;

	intern_add(&image->merged_labels, &id, sizeof(id), &is_new);
	image->facts->losses[LOST_LABELS] += is_new;
	return intern_string(labels, "[others]");
}

int32_t image_stage(struct image *image, uint32_t id)
{
	if (id == PAUSED_STAGE)
		return STAGE_PAUSED;

	int32_t stage = find_label(image, &image->facts->stages, ENTRY_STAGE, id);

	return stage < 0 ? 0 : stage;
}

int32_t image_event(struct image *image, uint32_t id)
{
	return find_label(image, &image->facts->events, ENTRY_EVENT, id);
}
