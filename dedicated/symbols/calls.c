#include "dedicated/symbols/calls.h"

#include "dedicated/symbols/x86_code.h"

#include <string.h>

#define AARCH64_INSTRUCTION_BYTES 4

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

bool follows_direct_call(const struct elf_file *file, uint64_t address, uint64_t *target)
{
	if (file->header.e_machine != EM_AARCH64)
		return x86_follows_direct_call(file, address, target);

	uint32_t instruction = aarch64_instruction_before(file, address);
	int64_t words = (int32_t)(instruction << 6) >> 6;

	if (instruction >> 26 != 0x25) /* bl */
		return false;
	*target = address + (words - 1) * AARCH64_INSTRUCTION_BYTES;
	return elf_file_is_code(file, *target);
}

bool follows_indirect_call(const struct elf_file *file, uint64_t address)
{
	if (file->header.e_machine != EM_AARCH64)
		return x86_follows_indirect_call(file, address);
	return (aarch64_instruction_before(file, address) & 0xfffffc1f) == 0xd63f0000; /* blr */
}
