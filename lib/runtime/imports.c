#include "lib/runtime/imports.h"

#include "lib/runtime/modules.h"
#include "lib/runtime/provider.h"
#include "lib/runtime/region.h"

#include <sys/auxv.h>
#include <sys/mman.h>

#if defined(__x86_64__)
#define RELOCATION_CALL R_X86_64_JUMP_SLOT
#define RELOCATION_ADDRESS R_X86_64_GLOB_DAT
#define RELOCATION_DATA R_X86_64_64
#else
#define RELOCATION_CALL R_AARCH64_JUMP_SLOT
#define RELOCATION_ADDRESS R_AARCH64_GLOB_DAT
#define RELOCATION_DATA R_AARCH64_ABS64
#endif

static bool is_definition(void *address, const char *name)
{
	const struct module *module = modules_find((uint64_t)address);

	return module && dynamic_function(&module->elf, name) == address;
}

/* What the loader will bind a lazy call to, or NULL if that depends on who calls. */
static void *future_binding(const char *name)
{
	void *found = NULL;

	for (const struct link_map *node = _r_debug.r_map; node; node = node->l_next) {
		const struct module *module = modules_find((uint64_t)node->l_ld);
		void *address = module ? dynamic_function(&module->elf, name) : NULL;

		if (address && module->is_permanent)
			return address;
		if (address && found)
			return NULL;
		found = address ? address : found;
	}
	return found;
}

static bool overwrite(const struct dynamic_module *module, void **place, void *value)
{
	uint64_t page_bytes = getauxval(AT_PAGESZ);
	uint64_t page = (uint64_t)place & -page_bytes;
	const ElfW(Phdr) *segment = dynamic_segment_at(module, (uint64_t)place);
	const ElfW(Phdr) *sealed = dynamic_segment(module, PT_GNU_RELRO);
	uint64_t sealed_start = sealed ? module->bias + sealed->p_vaddr : 0;
	/* The loader rounds both ends down. */
	bool is_sealed = sealed && page >= (sealed_start & -page_bytes) &&
			 page < ((sealed_start + sealed->p_memsz) & -page_bytes);

	if (!segment || !(segment->p_flags & PF_W) ||
	    (is_sealed && raw_syscall(SYS_mprotect, page, page_bytes, PROT_READ | PROT_WRITE)))
		return false;
	/* Release: a thread that calls the wrapper reads `real`. */
	STORE_RELEASE(*place, value);
	if (is_sealed)
		raw_syscall(SYS_mprotect, page, page_bytes, PROT_READ);
	return true;
}

static void divert(const struct dynamic_module *module, void **place, uint32_t type,
		   const char *name)
{
	if ((type != RELOCATION_CALL && type != RELOCATION_ADDRESS && type != RELOCATION_DATA) ||
	    (uint64_t)place % sizeof(*place) || !imports_has_wrapper(name))
		return;

	void *real = LOAD(*place);

	if (!is_definition(real, name))
		real = type == RELOCATION_CALL && dynamic_contains(module, (uint64_t)real)
			       ? future_binding(name)
			       : NULL;
	if (!real)
		return;

	void *wrapper = imports_wrapper(name, real);

	if (!wrapper || !overwrite(module, place, wrapper))
		region_count_loss(LOSS_MPI);
}

void imports_divert(uint32_t load_number, uint64_t newcomer)
{
	const struct module *module;
	uint32_t library_load_number = 0;

	for (uint32_t index = 0; (module = modules_at(index)); index++) {
		if (module->libraries & 1 << LIBRARY_MPI &&
		    module->load_number > library_load_number)
			library_load_number = module->load_number;
	}
	for (uint32_t index = 0; library_load_number && (module = modules_at(index)); index++) {
		/* Earlier modules may have lazy calls that only a new library satisfies. */
		if (library_load_number == load_number || module->load_number == load_number ||
		    dynamic_contains(&module->elf, newcomer))
			dynamic_visit_imports(&module->elf, divert);
	}
}
