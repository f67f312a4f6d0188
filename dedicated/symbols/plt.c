#include "dedicated/symbols/plt.h"

#include "dedicated/symbols/aarch64_code.h"

#include <string.h>

/* An entry is `jmp *slot(%rip)`, perhaps after endbr64 and a bnd prefix. */
static uint64_t x86_64_slot(const struct elf_file *file, const GElf_Shdr *section, uint64_t address,
			    uint64_t *start)
{
	enum {
		JUMP_BYTES = 6
	};
	size_t entry_bytes = section->sh_entsize == 8 ? 8 : 16;

	*start = address - (address - section->sh_addr) % entry_bytes;
	const uint8_t *code = elf_file_bytes(file, *start, entry_bytes);
	int32_t distance;

	if (!code)
		return 0;
	size_t at = memcmp(code, "\xf3\x0f\x1e\xfa", 4) == 0 ? 4 : 0;

	at += code[at] == 0xf2;
	if (at + JUMP_BYTES > entry_bytes || memcmp(code + at, "\xff\x25", 2) != 0)
		return 0;
	memcpy(&distance, code + at + 2, sizeof(distance));
	return *start + at + JUMP_BYTES + distance;
}

/* An entry starts with `adrp x16, page; ldr x17, [x16, offset]`, and has at most six words. */
static uint64_t aarch64_slot(const struct elf_file *file, const GElf_Shdr *section,
			     uint64_t address, uint64_t *start)
{
	for (*start = address & ~3ULL; *start >= section->sh_addr && address - *start < 24;
	     *start -= 4) {
		uint32_t words[2];
		const uint8_t *code = elf_file_bytes(file, *start, sizeof(words));

		if (!code)
			continue;
		memcpy(words, code, sizeof(words));
		if (aarch64_is_adrp(words[0]) && aarch64_result(words[0]) == 16 &&
		    aarch64_is_ldr(words[1]) && aarch64_base(words[1]) == 16)
			return aarch64_page(words[0], *start) + 8 * aarch64_immediate(words[1]);
	}
	return 0;
}

static bool find_relocation(const struct elf_file *file, uint64_t slot, GElf_Rela *relocation)
{
	static const char *const sections[] = {".rela.plt", ".rela.dyn"};

	for (size_t i = 0; i < ARRAY_LENGTH(sections); i++) {
		Elf_Data *data = elf_getdata(elf_file_section(file, sections[i], NULL), NULL);

		for (int index = 0; data && gelf_getrela(data, index, relocation); index++) {
			if (relocation->r_offset == slot)
				return true;
		}
	}
	return false;
}

const char *plt_slot_target(struct elf_file *file, struct symbol_table *symbols, uint64_t slot)
{
	GElf_Rela relocation;
	GElf_Shdr header;
	GElf_Sym symbol;

	if (!slot || !find_relocation(file, slot, &relocation))
		return NULL;
	if (GELF_R_SYM(relocation.r_info) == STN_UNDEF) {
		/* An indirect function of this module: its symbol is at its resolver. */
		const struct symbol *resolver =
			symbol_table_function(symbols, file, relocation.r_addend);

		return resolver ? resolver->name : NULL;
	}
	Elf_Data *data = elf_getdata(elf_file_section(file, ".dynsym", &header), NULL);

	if (!data || !gelf_getsym(data, (int)GELF_R_SYM(relocation.r_info), &symbol))
		return NULL;
	return elf_strptr(file->elf, header.sh_link, symbol.st_name);
}

bool plt_find(struct elf_file *file, struct symbol_table *symbols, uint64_t address,
	      struct plt_entry *entry)
{
	static const char *const sections[] = {".plt", ".plt.sec", ".plt.got"};

	for (size_t i = 0; i < ARRAY_LENGTH(sections); i++) {
		GElf_Shdr section;

		if (!elf_file_section(file, sections[i], &section) ||
		    address - section.sh_addr >= section.sh_size)
			continue;
		uint64_t slot = file->header.e_machine == EM_AARCH64
					? aarch64_slot(file, &section, address, &entry->start)
					: x86_64_slot(file, &section, address, &entry->start);

		entry->target = plt_slot_target(file, symbols, slot);
		if (!entry->target)
			entry->start = section.sh_addr;
		return true;
	}
	return false;
}
