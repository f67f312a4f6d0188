#include "lib/runtime/dynamic.h"

#include <string.h>
#include <sys/auxv.h>

#define VERSION_HIDDEN 0x8000

#define FOR_EACH_SEGMENT(segment, module)                                                          \
	for (const ElfW(Phdr) *segment = (module)->segments;                                       \
	     segment < (module)->segments + (module)->segment_count; segment++)

struct dynamic_module dynamic_describe(const struct dl_phdr_info *info)
{
	struct dynamic_module module = {info->dlpi_name, info->dlpi_addr,  UINT64_MAX, 0,
					info->dlpi_phdr, info->dlpi_phnum, NULL};

	FOR_EACH_SEGMENT(segment, &module)
	{
		uint64_t start = module.bias + segment->p_vaddr;

		if (segment->p_type == PT_DYNAMIC)
			module.entries = (const void *)start;
		if (segment->p_type != PT_LOAD)
			continue;
		/* The kernel leaves a gap in the loader unmapped, and other modules come to lie
		 * there. */
		if (module.end && start >= whole_pages(module.end) + whole_pages(1) &&
		    module.bias == getauxval(AT_BASE) && module.bias)
			continue;
		if (start < module.start)
			module.start = start;
		if (start + segment->p_memsz > module.end)
			module.end = start + segment->p_memsz;
	}
	return module;
}

const ElfW(Phdr) * dynamic_segment(const struct dynamic_module *module, uint32_t type)
{
	FOR_EACH_SEGMENT(segment, module)
	{
		if (segment->p_type == type)
			return segment;
	}
	return NULL;
}

const ElfW(Phdr) * dynamic_segment_at(const struct dynamic_module *module, uint64_t address)
{
	FOR_EACH_SEGMENT(segment, module)
	{
		if (segment->p_type == PT_LOAD &&
		    address - module->bias - segment->p_vaddr < segment->p_memsz)
			return segment;
	}
	return NULL;
}

static const uint8_t *build_id_in(const uint8_t *notes, const ElfW(Phdr) * segment, size_t *bytes)
{
	size_t mask = segment->p_align == 8 ? 7 : 3;

	for (size_t at = 0; at + sizeof(ElfW(Nhdr)) <= segment->p_memsz;) {
		const ElfW(Nhdr) *note = (const void *)(notes + at);
		size_t content = (at + sizeof(*note) + note->n_namesz + mask) & ~mask;

		at = (content + note->n_descsz + mask) & ~mask;
		*bytes = note->n_descsz;
		if (note->n_type == NT_GNU_BUILD_ID && note->n_namesz == 4 &&
		    at <= segment->p_memsz)
			return notes + content;
	}
	return NULL;
}

const uint8_t *dynamic_build_id(const struct dynamic_module *module, size_t *bytes)
{
	FOR_EACH_SEGMENT(segment, module)
	{
		uint64_t start = module->bias + segment->p_vaddr;
		const uint8_t *id = segment->p_type == PT_NOTE && dynamic_segment_at(module, start)
					    ? build_id_in((const uint8_t *)start, segment, bytes)
					    : NULL;

		if (id)
			return id;
	}
	return NULL;
}

static uint64_t value_of(const struct dynamic_module *module, int64_t tag)
{
	for (const ElfW(Dyn) *entry = module->entries; entry && entry->d_tag != DT_NULL; entry++) {
		if (entry->d_tag == tag)
			return entry->d_un.d_val;
	}
	return 0;
}

/* The loader has added the bias, unless the section is read-only. */
static const void *table_of(const struct dynamic_module *module, int64_t tag)
{
	uint64_t address = value_of(module, tag);

	if (address && !dynamic_contains(module, address))
		address += module->bias;
	return (const void *)address;
}

static void *function_if_named(const struct dynamic_module *module, uint32_t index,
			       const char *name)
{
	const ElfW(Sym) *symbols = table_of(module, DT_SYMTAB);
	const ElfW(Half) *versions = table_of(module, DT_VERSYM);
	const char *names = table_of(module, DT_STRTAB);

	if (!symbols || !names || symbols[index].st_shndx == SHN_UNDEF ||
	    ELF64_ST_TYPE(symbols[index].st_info) != STT_FUNC ||
	    (versions && versions[index] & VERSION_HIDDEN) ||
	    strcmp(names + symbols[index].st_name, name) != 0)
		return NULL;
	return (void *)(module->bias + symbols[index].st_value);
}

static void *search_gnu_table(const struct dynamic_module *module, const uint32_t *header,
			      const char *name)
{
	uint32_t bucket_count = header[0];
	uint32_t first_index = header[1];
	const uint32_t *buckets = header + 4 + 2 * (size_t)header[2];
	const uint32_t *hashes = buckets + bucket_count;
	uint32_t hash = 5381;

	for (const char *letter = name; *letter; letter++)
		hash = hash * 33 + (uint8_t)*letter;
	for (uint32_t index = bucket_count ? buckets[hash % bucket_count] : 0; index; index++) {
		/* The lowest bit ends the chain. */
		uint32_t stored = hashes[index - first_index];
		void *function =
			(stored | 1) == (hash | 1) ? function_if_named(module, index, name) : NULL;

		if (function || stored & 1)
			return function;
	}
	return NULL;
}

void *dynamic_function(const struct dynamic_module *module, const char *name)
{
	const uint32_t *gnu_table = table_of(module, DT_GNU_HASH);

	if (gnu_table)
		return search_gnu_table(module, gnu_table, name);

	/* The older table is rare, and serves only for its count of symbols. */
	const uint32_t *old_table = table_of(module, DT_HASH);
	void *function = NULL;

	for (uint32_t index = 1; old_table && !function && index < old_table[1]; index++)
		function = function_if_named(module, index, name);
	return function;
}

bool dynamic_mentions(const struct dynamic_module *module, const char *name)
{
	const char *names = table_of(module, DT_STRTAB);

	return names && memmem(names, value_of(module, DT_STRSZ), name, strlen(name) + 1);
}

static bool any_points_into(const struct dynamic_module *user, int64_t table_tag, int64_t bytes_tag,
			    const struct dynamic_module *provider)
{
	const ElfW(Rela) *relocations = table_of(user, table_tag);
	size_t count = relocations ? value_of(user, bytes_tag) / sizeof(*relocations) : 0;

	for (size_t i = 0; i < count; i++) {
		uint64_t bound;

		if (!ELF64_R_SYM(relocations[i].r_info))
			continue;
		memcpy(&bound, (const void *)(user->bias + relocations[i].r_offset), sizeof(bound));
		if (dynamic_contains(provider, bound))
			return true;
	}
	return false;
}

bool dynamic_is_bound_to(const struct dynamic_module *user, const struct dynamic_module *provider)
{
	return any_points_into(user, DT_JMPREL, DT_PLTRELSZ, provider) ||
	       any_points_into(user, DT_RELA, DT_RELASZ, provider);
}

bool dynamic_needs(const struct dynamic_module *user, const struct dynamic_module *provider)
{
	const char *names = table_of(user, DT_STRTAB);
	const char *provider_names = table_of(provider, DT_STRTAB);
	const char *wanted = provider_names + value_of(provider, DT_SONAME);

	for (const ElfW(Dyn) *entry = user->entries; entry->d_tag != DT_NULL; entry++) {
		if (entry->d_tag == DT_NEEDED && strcmp(names + entry->d_un.d_val, wanted) == 0)
			return true;
	}
	return false;
}

static void visit_table(const struct dynamic_module *module, int64_t table_tag, int64_t bytes_tag,
			import_visitor *visit)
{
	const ElfW(Rela) *relocations = table_of(module, table_tag);
	const ElfW(Sym) *symbols = table_of(module, DT_SYMTAB);
	const char *names = table_of(module, DT_STRTAB);
	size_t count = relocations ? value_of(module, bytes_tag) / sizeof(*relocations) : 0;

	for (const ElfW(Rela) *each = relocations; count--; each++) {
		if (ELF64_R_SYM(each->r_info))
			visit(module, (void **)(module->bias + each->r_offset),
			      ELF64_R_TYPE(each->r_info),
			      names + symbols[ELF64_R_SYM(each->r_info)].st_name);
	}
}

void dynamic_visit_imports(const struct dynamic_module *module, import_visitor *visit)
{
	visit_table(module, DT_JMPREL, DT_PLTRELSZ, visit);
	visit_table(module, DT_RELA, DT_RELASZ, visit);
}
