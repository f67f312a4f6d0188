#include "lib/runtime/modules.h"

#include "lib/runtime/catalog.h"
#include "lib/runtime/counters.h"
#include "lib/runtime/real.h"
#include "lib/runtime/region.h"

#include <fcntl.h>
#include <linux/futex.h>
#include <string.h>
#include <sys/auxv.h>

#define MAX_LOADED_MODULES 8192
#define FIRST_RECORDS 32
#define LATER_RECORDS 512
#define ELF_MAGIC_WORD 0x464c457f

/* The loader's lock lets only one thread change anything here at a time. */

/* Sorted and whole after every single store, for readers and for a child forked meanwhile. */
static struct module *sorted[MAX_LOADED_MODULES];
static uint32_t sorted_count;
static uint32_t moves;

static struct module first_records[FIRST_RECORDS];
static struct module *unused_records = first_records;
static uint32_t unused_count = FIRST_RECORDS;
static struct module *free_records;

static uint32_t pass;
static uint32_t load_number;

/* Takes in every module that has been unloaded, and their successors. */
static uint64_t reused_start = UINT64_MAX;
static uint64_t reused_end;
static uint64_t successors_hash;
static uint32_t layout;

void (*modules_on_successor)(uint64_t start, uint64_t end);

uint32_t modules_load_number(void)
{
	return LOAD(load_number);
}

uint32_t modules_layout(void)
{
	return LOAD(layout);
}

bool modules_reused(uint64_t address)
{
	return address >= LOAD(reused_start) && address < LOAD(reused_end);
}

struct module *modules_at(uint32_t index)
{
	/* Acquire, both: see place(). */
	return index < LOAD_ACQUIRE(sorted_count) ? LOAD_ACQUIRE(sorted[index]) : NULL;
}

static struct module *search(uint64_t address)
{
	/* Acquire, here and below: see place(). */
	for (uint32_t low = 0, high = LOAD_ACQUIRE(sorted_count); low < high;) {
		uint32_t middle = (low + high) / 2;
		struct module *module = LOAD_ACQUIRE(sorted[middle]);

		if (address < module->elf.start)
			high = middle;
		else if (address >= module->elf.end)
			low = middle + 1;
		else
			return module;
	}
	return NULL;
}

/* The kernel does the reading, as nothing may be mapped there. */
static bool has_elf_magic(uint64_t address)
{
	return raw_syscall(SYS_futex, address, FUTEX_CMP_REQUEUE_PRIVATE, 0, 0, address,
			   ELF_MAGIC_WORD) == 0;
}

static uint64_t hash_header(const ElfW(Ehdr) * header)
{
	return hash_step(hash_step(header->e_shoff, header->e_entry),
			 header->e_shnum << 8 | header->e_phnum);
}

bool module_is_loaded(const struct module *module)
{
	return module->is_permanent || (has_elf_magic((uint64_t)module->header) &&
					hash_header(module->header) == module->header_hash);
}

struct module *modules_find(uint64_t address)
{
	for (;;) {
		/* Acquire, both: see place(). */
		uint32_t moves_before = LOAD_ACQUIRE(moves);
		struct module *module = search(address);

		if (module)
			return module_is_loaded(module) ? module : NULL;
		if (LOAD_ACQUIRE(moves) == moves_before)
			return NULL;
	}
}

/* Release, both: a reader sees a whole record, and searches again if two moves misled it. */
static void place(uint32_t index, struct module *module)
{
	STORE_RELEASE(sorted[index], module);
	STORE_RELEASE(moves, moves + 1);
}

static void insert(struct module *module)
{
	uint32_t index = sorted_count;

	do {
		bool has_arrived = !index || sorted[index - 1]->elf.start < module->elf.start;

		place(index, has_arrived ? module : sorted[index - 1]);
		/* Release: see place(). */
		if (index == sorted_count)
			STORE_RELEASE(sorted_count, index + 1);
	} while (sorted[index--] != module);
}

static void note_reuse(const struct module *module)
{
	if (module->elf.start < reused_start)
		STORE(reused_start, module->elf.start);
	if (module->elf.end > reused_end)
		STORE(reused_end, module->elf.end);
}

static void remove_at(uint32_t index)
{
	struct module *module = sorted[index];

	note_reuse(module);
	for (; index + 1 < sorted_count; index++)
		place(index, sorted[index + 1]);
	STORE(sorted_count, index);
	/* A fork in the middle of a move leaves the child with one record listed twice. */
	if (!module->node)
		return;
	module->node = NULL;
	if (module->is_successor)
		successors_hash ^= module->identity;
	module->next_free = free_records;
	free_records = module;
}

static struct module *new_record(void)
{
	struct module *record = free_records;

	if (record) {
		free_records = record->next_free;
		return record;
	}
	if (!unused_count) {
		unused_records = memory_map(LATER_RECORDS * sizeof(*record));
		if (!unused_records)
			return NULL;
		unused_count = LATER_RECORDS;
	}
	return &unused_records[--unused_count];
}

static void copy_path(struct module_entry *entry, const char *name)
{
	size_t used = 0;

	if (entry->start == getauxval(AT_SYSINFO_EHDR)) {
		name = "[vdso]";
	} else if (!*name) {
		if (raw_syscall(SYS_readlinkat, AT_FDCWD, "/proc/self/exe", entry->path,
				sizeof(entry->path) - 1) > 0)
			return;
		name = (const char *)getauxval(AT_EXECFN);
	}
	if (*name != '/' && *name != '[') {
		long bytes = raw_syscall(SYS_getcwd, entry->path, sizeof(entry->path) - 1);

		if (bytes > 0) {
			used = bytes;
			entry->path[used - 1] = '/';
		}
	}
	text_copy(entry->path + used, sizeof(entry->path) - used, name);
}

void modules_publish_layout(void)
{
	uint64_t count = LOAD(region->layout_count);

	region->layouts[count % LAYOUT_RING] = (struct layout_change){count ? now_ns() : 0, layout};
	/* Release: image_look_at() in the sampler reads only the changes below the count. */
	STORE_RELEASE(region->layout_count, count + 1);
}

static NOINLINE void publish(struct module *module)
{
	struct module_entry entry = {module->elf.start, module->elf.end, module->elf.bias,
				     .is_removable = !module->is_permanent,
				     .is_successor = module->is_successor};
	size_t id_bytes;
	const uint8_t *build_id = dynamic_build_id(&module->elf, &id_bytes);

	if (build_id && id_bytes <= sizeof(entry.build_id)) {
		entry.build_id_bytes = id_bytes;
		memcpy(entry.build_id, build_id, id_bytes);
	}
	copy_path(&entry, module->elf.path);
	module->is_published = true;
	if (!module->is_successor) {
		catalog_append(ENTRY_MODULE, &entry, sizeof(entry), 0);
		return;
	}
	/* Libraries that take turns come back to layouts that they have had before. */
	successors_hash ^= module->identity;

	uint32_t id = catalog_intern_as(hash_step(successors_hash, ENTRY_MODULE), ENTRY_MODULE,
					&entry, sizeof(entry), layout);

	STORE(layout, id ? id : UNKNOWN_LAYOUT);
	counters_set_layout(layout);
	modules_publish_layout();
}

void modules_publish(void)
{
	struct module *module;

	for (uint32_t index = 0; (module = modules_at(index)); index++) {
		if (!module->is_published && module_is_loaded(module))
			publish(module);
	}
}

static bool describe_by_header(const ElfW(Ehdr) * header, struct module *module)
{
	if (!header || !has_elf_magic((uint64_t)header) ||
	    header->e_phoff + header->e_phnum * sizeof(ElfW(Phdr)) > REGION_PAGE_BYTES)
		return false;
	module->header = header;
	module->elf = dynamic_describe(&(struct dl_phdr_info){
		.dlpi_addr = module->node->l_addr,
		.dlpi_name = module->node->l_name,
		.dlpi_phdr = (const void *)((const char *)header + header->e_phoff),
		.dlpi_phnum = header->e_phnum,
	});
	return module->elf.entries == module->node->l_ld;
}

static int describe_if_listed(struct dl_phdr_info *info, size_t size, void *wanted)
{
	struct module *module = wanted;

	(void)size;
	module->elf = dynamic_describe(info);
	module->header = (const void *)(module->elf.start & -getauxval(AT_PAGESZ));
	return module->elf.entries == module->node->l_ld;
}

static bool describe(const struct link_map *node, struct module *module)
{
	*module = (struct module){.node = node, .seen_in_pass = pass};
	/*
	 * Only the loader knows the segments of a module that has a fixed address or was
	 * rearranged. Asking takes a lock that the dlopen() in progress has just had.
	 */
	if (!describe_by_header((const void *)node->l_addr, module) &&
	    !(dl_iterate_phdr(describe_if_listed, module) &&
	      has_elf_magic((uint64_t)module->header)))
		return false;

	size_t id_bytes;
	const uint8_t *build_id = dynamic_build_id(&module->elf, &id_bytes);

	module->header_hash = hash_header(module->header);
	module->identity = hash_step(module->header_hash, module->elf.start);
	for (const char *letter = node->l_name; *letter; letter++)
		module->identity = hash_step(module->identity, *letter);
	for (size_t i = 0; build_id && i < id_bytes; i++)
		module->identity = hash_step(module->identity, build_id[i]);
	return true;
}

/* A newcomer may have the very addresses of its predecessor, even in the loader's list. */
static bool recognize(const struct link_map *node, uint64_t newcomer)
{
	struct module *known = search((uint64_t)node->l_ld);
	struct module now;

	if (!known)
		return false;
	if (known->node != node || known->elf.entries != node->l_ld ||
	    dynamic_contains(&known->elf, newcomer)) {
		if (!describe(node, &now) || now.identity != known->identity)
			return false;
		known->node = node;
	}
	known->elf.path = node->l_name;
	known->seen_in_pass = pass;
	return true;
}

static bool add(const struct link_map *node, bool is_permanent)
{
	struct module described;
	struct module *module = sorted_count < MAX_LOADED_MODULES && describe(node, &described)
					? new_record()
					: NULL;

	if (!module) {
		region_count_loss(LOSS_MODULES);
		return false;
	}
	*module = described;
	module->load_number = load_number + 1;
	module->is_permanent = is_permanent;
	module->is_successor =
		region && module->elf.start < reused_end && module->elf.end > reused_start;
	if (module->is_successor)
		note_reuse(module);
	if (module->is_successor && modules_on_successor)
		modules_on_successor(module->elf.start, module->elf.end);
	if (region)
		publish(module);
	insert(module);
	return true;
}

/* Where the start-up modules end. If this library follows the loader, dlopen() may have brought it.
 */
static const struct link_map *first_removable(void)
{
	for (const struct link_map *node = _r_debug.r_map; node; node = node->l_next) {
		if (node->l_ld == _DYNAMIC)
			break;
		if (node->l_addr == _r_debug.r_ldbase)
			return node->l_next;
	}
	return NULL;
}

uint32_t modules_update(uint64_t newcomer)
{
	const struct link_map *removable = load_number ? _r_debug.r_map : first_removable();
	bool is_permanent = true;
	bool has_strangers = false;
	bool has_added = false;

	pass++;
	for (const struct link_map *node = _r_debug.r_map; node; node = node->l_next)
		has_strangers |= !recognize(node, newcomer);
	for (uint32_t index = sorted_count; index-- > 0;) {
		if (sorted[index]->seen_in_pass != pass)
			remove_at(index);
	}
	for (const struct link_map *node = _r_debug.r_map; has_strangers && node;
	     node = node->l_next) {
		is_permanent &= node != removable;
		if (!search((uint64_t)node->l_ld))
			has_added |= add(node, is_permanent);
	}
	if (!has_added)
		return 0;
	STORE(load_number, load_number + 1);
	return load_number;
}
