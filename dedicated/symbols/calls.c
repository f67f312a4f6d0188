#include "dedicated/symbols/calls.h"

#include "dedicated/symbols/aarch64_code.h"
#include "dedicated/symbols/x86_code.h"

#include <string.h>

#define AARCH64_INSTRUCTION_BYTES 4
#define AARCH64_B 0x05
#define AARCH64_BL 0x25
#define X86_JMP 0xe9

/* 0, which is no instruction, if there is none. */
static uint32_t aarch64_instruction_before(const struct elf_file *file, uint64_t address)
{
	uint64_t start = address - AARCH64_INSTRUCTION_BYTES;
	const uint8_t *code = elf_file_bytes(file, start, AARCH64_INSTRUCTION_BYTES);
	uint32_t instruction = 0;

	if (code && start % AARCH64_INSTRUCTION_BYTES == 0 && elf_file_is_code(file, start))
		memcpy(&instruction, code, sizeof(instruction));
	return instruction;
}

static bool aarch64_follows_branch(const struct elf_file *file, uint64_t address, uint32_t opcode,
				   uint64_t *target)
{
	uint32_t instruction = aarch64_instruction_before(file, address);
	int64_t words = (int32_t)(instruction << 6) >> 6;

	if (instruction >> 26 != opcode)
		return false;
	*target = address + (words - 1) * AARCH64_INSTRUCTION_BYTES;
	return elf_file_is_code(file, *target);
}

bool follows_direct_call(const struct elf_file *file, uint64_t address, uint64_t *target)
{
	return file->header.e_machine == EM_AARCH64
		       ? aarch64_follows_branch(file, address, AARCH64_BL, target)
		       : x86_follows_direct_call(file, address, target);
}

bool follows_direct_jump(const struct elf_file *file, uint64_t address, uint64_t *target)
{
	if (file->header.e_machine == EM_AARCH64)
		return aarch64_follows_branch(file, address, AARCH64_B, target);

	int32_t distance;
	const uint8_t *code =
		elf_file_bytes(file, address - 1 - sizeof(distance), 1 + sizeof(distance));

	if (!code || *code != X86_JMP)
		return false;
	memcpy(&distance, code + 1, sizeof(distance));
	*target = address + distance;
	return true;
}

bool follows_indirect_call(const struct elf_file *file, uint64_t address)
{
	if (file->header.e_machine != EM_AARCH64)
		return x86_follows_indirect_call(file, address);
	return (aarch64_instruction_before(file, address) & 0xfffffc1f) == 0xd63f0000; /* blr */
}

uint64_t atomic_of_helper(const struct elf_file *file, uint64_t entry)
{
	const uint32_t bti = 0xd503245f;
	const uint32_t skip_two_unless_w16 = 0x34000070; /* cbz w16, .+12 */
	uint32_t words[4]; /* perhaps bti; then adrp x16, ldrb w16, and the skip */
	const uint8_t *code = elf_file_bytes(file, entry, sizeof(words));

	if (file->header.e_machine != EM_AARCH64 || !code)
		return 0;
	memcpy(words, code, sizeof(words));

	size_t first = words[0] == bti;

	return aarch64_is_adrp(words[first]) && words[first + 2] == skip_two_unless_w16
		       ? entry + (first + 3) * AARCH64_INSTRUCTION_BYTES
		       : 0;
}
