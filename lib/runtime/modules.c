#include "lib/runtime/modules.h"

#include "lib/runtime/catalog.h"
#include "lib/runtime/dynamic.h"
#include "lib/runtime/real.h"
#include "lib/runtime/region.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <string.h>
#include <sys/auxv.h>

#define MAX_MODULES 2048

/* Written only inside dl_iterate_phdr(), whose lock makes that one thread at a time. */
static struct loaded_module {
	uint64_t start;
	uint64_t end;
	uint64_t name_hash;
	uint64_t seen_in_pass;
	bool loaded;
} modules[MAX_MODULES];
static uint32_t module_count;
static uint64_t pass;
static uint32_t unloads;

DECLARE_REAL(dlclose);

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

static void publish(const struct dl_phdr_info *info, const struct loaded_module *module)
{
	struct module_entry entry = {module->start, module->end, info->dlpi_addr, 0, {0}, ""};

	for (int i = 0; i < info->dlpi_phnum; i++) {
		const ElfW(Phdr) *segment = &info->dlpi_phdr[i];

		if (segment->p_type == PT_NOTE)
			copy_build_id(&entry, (const char *)(info->dlpi_addr + segment->p_vaddr),
				      segment->p_memsz, segment->p_align);
	}
	copy_path(&entry, info->dlpi_name);
	catalog_intern(ENTRY_MODULE, &entry, sizeof(entry));
}

static struct loaded_module describe(const struct dl_phdr_info *info)
{
	struct dynamic_module extent = dynamic_describe(info);
	struct loaded_module module = {.start = extent.start, .end = extent.end, .loaded = true};

	for (const char *letter = info->dlpi_name; *letter; letter++)
		module.name_hash = hash_step(module.name_hash, *letter);
	return module;
}

static int note_module(struct dl_phdr_info *info, size_t size, void *this_pass)
{
	struct loaded_module found = describe(info);
	uint32_t index = 0;

	(void)size;
	if (!*(uint64_t *)this_pass)
		*(uint64_t *)this_pass = ++pass;
	while (index < module_count &&
	       (modules[index].start != found.start || modules[index].name_hash != found.name_hash))
		index++;
	if (index == MAX_MODULES)
		return 0;
	if (index == module_count) {
		modules[index] = found;
		publish(info, &found);
		/* Release: modules_contain() reads only entries below the count. */
		STORE_RELEASE(module_count, index + 1);
	}
	STORE(modules[index].seen_in_pass, pass);
	STORE(modules[index].loaded, true);
	return 0;
}

void modules_refresh(void)
{
	uint64_t this_pass = 0;

	dl_iterate_phdr(note_module, &this_pass);
	/* Acquire: see note_module(). */
	for (uint32_t i = LOAD_ACQUIRE(module_count); i-- > 0;) {
		if (LOAD(modules[i].seen_in_pass) < this_pass)
			STORE(modules[i].loaded, false);
	}
}

bool modules_contain(uint64_t address)
{
	/* Acquire: see note_module(). */
	uint32_t count = LOAD_ACQUIRE(module_count);

	for (uint32_t i = 0; i < count; i++) {
		if (address >= modules[i].start && address < modules[i].end &&
		    LOAD(modules[i].loaded))
			return true;
	}
	return false;
}

void modules_note_code(uint64_t pc)
{
	if (!modules_contain(pc))
		modules_refresh();
}

uint32_t modules_unloads(void)
{
	return LOAD(unloads);
}

/* dlopen() is not wrapped: where it searches depends on who calls it. */
EXPORT int dlclose(void *handle)
{
	if (region)
		modules_refresh();

	int result = REAL(dlclose)(handle);

	/* Relaxed: the loader's lock orders it before whatever is loaded in the same place. */
	__atomic_fetch_add(&unloads, 1, __ATOMIC_RELAXED);
	if (region)
		modules_refresh();
	return result;
}
