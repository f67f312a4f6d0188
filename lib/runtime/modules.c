#include "lib/runtime/modules.h"

#include "lib/runtime/catalog.h"
#include "lib/runtime/dynamic.h"
#include "lib/runtime/region.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <string.h>
#include <sys/auxv.h>

#define MAX_MODULES 2048

/* Entries are only added, by any thread. A race may list a module twice, which does no harm. */
static struct loaded_module {
	uint64_t start;
	uint64_t end;
	uint64_t identity; /* of its place, name and build; set last */
	uint64_t seen_in_pass;
	bool loaded;
} modules[MAX_MODULES];
static uint32_t module_count;
static uint64_t pass;

static void copy_build_id(struct module_entry *entry, const char *notes, size_t bytes, size_t align)
{
	size_t mask = align == 8 ? 7 : 3;

	for (size_t at = 0; at + sizeof(ElfW(Nhdr)) <= bytes;) {
		const ElfW(Nhdr) *note = (const void *)(notes + at);
		size_t content = (at + sizeof(*note) + note->n_namesz + mask) & ~mask;

		at = (content + note->n_descsz + mask) & ~mask;
		if (note->n_type == NT_GNU_BUILD_ID && note->n_namesz == 4 && at <= bytes &&
		    note->n_descsz <= sizeof(entry->build_id)) {
			entry->build_id_bytes = note->n_descsz;
			memcpy(entry->build_id, notes + content, note->n_descsz);
		}
	}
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

uint64_t modules_hash_name(const char *name)
{
	uint64_t hash = 0;

	for (; *name; name++)
		hash = hash_step(hash, *name);
	return hash;
}

/* Fills in all of `entry` but its path, and returns the module's identity. */
static uint64_t describe(const struct dl_phdr_info *info, struct module_entry *entry)
{
	struct dynamic_module extent = dynamic_describe(info);
	uint64_t build;

	*entry = (struct module_entry){extent.start, extent.end, info->dlpi_addr, 0, {0}, ""};
	for (int i = 0; i < info->dlpi_phnum; i++) {
		const ElfW(Phdr) *segment = &info->dlpi_phdr[i];

		if (segment->p_type == PT_NOTE)
			copy_build_id(entry, (const char *)(info->dlpi_addr + segment->p_vaddr),
				      segment->p_memsz, segment->p_align);
	}
	memcpy(&build, entry->build_id, sizeof(build));
	return hash_step(hash_step(modules_hash_name(info->dlpi_name), extent.start), build) | 1;
}

static struct loaded_module *end_of_modules(void)
{
	uint32_t count = LOAD(module_count);

	return &modules[count < MAX_MODULES ? count : MAX_MODULES];
}

static struct loaded_module *add_module(struct module_entry *entry, const char *name,
					uint64_t identity)
{
	/* Relaxed: it only hands out places. */
	uint32_t index = LOAD(module_count) < MAX_MODULES
				 ? __atomic_fetch_add(&module_count, 1, __ATOMIC_RELAXED)
				 : MAX_MODULES;

	if (index >= MAX_MODULES)
		return NULL;
	copy_path(entry, name);
	catalog_intern(ENTRY_MODULE, entry, sizeof(*entry));
	modules[index].start = entry->start;
	modules[index].end = entry->end;
	/* Release: note_module() takes an entry with an identity to be whole. */
	STORE_RELEASE(modules[index].identity, identity);
	return &modules[index];
}

static void note_module(const struct dl_phdr_info *info)
{
	struct module_entry entry;
	uint64_t identity = describe(info, &entry);
	struct loaded_module *end = end_of_modules();
	struct loaded_module *module = modules;

	/* Acquire: see add_module(). */
	while (module < end && LOAD_ACQUIRE(module->identity) != identity)
		module++;
	if (module == end)
		module = add_module(&entry, info->dlpi_name, identity);
	if (!module)
		return;
	STORE(module->seen_in_pass, LOAD(pass));
	/* Release: whoever finds it loaded reads its bounds. */
	STORE_RELEASE(module->loaded, true);
}

/* The loader's lock lets one pass run at a time. */
static int visit_module(struct dl_phdr_info *info, size_t size, void *this_pass)
{
	(void)size;
	if (!*(uint64_t *)this_pass)
		*(uint64_t *)this_pass = __atomic_add_fetch(&pass, 1, __ATOMIC_RELAXED);
	note_module(info);
	return 0;
}

void modules_refresh(modules_gone_fn *on_gone, const void *argument)
{
	uint64_t this_pass = 0;

	dl_iterate_phdr(visit_module, &this_pass);
	for (struct loaded_module *module = end_of_modules(); module-- > modules;) {
		/* Acquire: see note_module(). */
		if (!LOAD_ACQUIRE(module->loaded) || LOAD(module->seen_in_pass) >= this_pass)
			continue;
		STORE(module->loaded, false);
		if (on_gone)
			on_gone(module->start, module->end, argument);
	}
}

static bool is_published(uint64_t address)
{
	for (struct loaded_module *module = modules, *end = end_of_modules(); module < end;
	     module++) {
		/* Acquire: see note_module(). */
		if (LOAD_ACQUIRE(module->loaded) && address >= module->start &&
		    address < module->end)
			return true;
	}
	return false;
}

#ifdef DLFO_STRUCT_HAS_EH_DBASE
/*
 * Takes no lock. The loader's may be held by a thread that waits for this one, or, in a forked
 * child, by a thread that is no longer there.
 */
bool modules_contain(uint64_t address)
{
	struct dl_find_object found;

	if (_dl_find_object((void *)address, &found) != 0)
		return false;
	if (is_published(address))
		return true;

	const ElfW(Ehdr) *header = found.dlfo_map_start;

	if (memcmp(header->e_ident, ELFMAG, SELFMAG) == 0)
		note_module(&(struct dl_phdr_info){
			.dlpi_addr = found.dlfo_link_map->l_addr,
			.dlpi_name = found.dlfo_link_map->l_name,
			.dlpi_phdr = (const void *)((const char *)header + header->e_phoff),
			.dlpi_phnum = header->e_phnum,
		});
	return is_published(address);
}

void modules_note_code(uint64_t pc)
{
	modules_contain(pc);
}
#else
bool modules_contain(uint64_t address)
{
	return is_published(address);
}

void modules_note_code(uint64_t pc)
{
	if (!is_published(pc))
		modules_refresh(NULL, NULL);
}
#endif
