#include "dedicated/symbols/routine.h"

#include <stdlib.h>
#include <string.h>

#define ALIGNMENT_BYTES 16
#define LONGEST_ROUTINE_BYTES 16384

static bool x86_ends_in_return(const uint8_t *code)
{
	/* The bytes of int3 and of every length of nop. */
	static const uint8_t padding[] = {0xcc, 0x90, 0x66, 0x2e, 0x0f, 0x1f,
					  0x00, 0x40, 0x44, 0x80, 0x84};
	size_t end = ALIGNMENT_BYTES;

	while (end > 1 && memchr(padding, code[end - 1], sizeof(padding)))
		end--;
	return code[end - 1] == 0xc3;
}

static bool aarch64_ends_in_return(const uint8_t *code)
{
	const uint32_t nop = 0xd503201f, ret = 0xd65f03c0;
	uint32_t words[ALIGNMENT_BYTES / sizeof(uint32_t)];
	size_t end = ARRAY_LENGTH(words);

	memcpy(words, code, sizeof(words));
	while (end > 1 && (words[end - 1] == nop || words[end - 1] == 0))
		end--;
	return words[end - 1] == ret;
}

static bool follows_another(struct elf_file *file, uint64_t address)
{
	const uint8_t *code = elf_file_bytes(file, address - ALIGNMENT_BYTES, ALIGNMENT_BYTES);

	if (!code || (file->header.e_machine == EM_AARCH64 ? aarch64_ends_in_return(code)
							   : x86_ends_in_return(code)))
		return true;
	Dwarf_Frame *compiled = elf_file_frame(file, address - ALIGNMENT_BYTES);
	bool is_compiled = compiled != NULL;

	free(compiled);
	return is_compiled;
}

uint64_t routine_start(struct elf_file *file, uint64_t address)
{
	if (!elf_file_is_code(file, address))
		return address;
	uint64_t start = address - address % ALIGNMENT_BYTES;

	while (start % LONGEST_ROUTINE_BYTES != 0 && !follows_another(file, start))
		start -= ALIGNMENT_BYTES;
	return start;
}
