#include "dedicated/symbols/x86_code.h"

#include <string.h>

#define LONGEST_FUNCTION_BYTES (1 << 20)
#define LARGEST_FRAME_BYTES (1 << 24)

/* The `count` bytes of code before `address`. */
static const uint8_t *code_before(const struct elf_file *file, uint64_t address, size_t count)
{
	if (file->header.e_machine != EM_X86_64 || !elf_file_is_code(file, address - count))
		return NULL;
	return elf_file_bytes(file, address - count, count);
}

static int32_t read_int32(const uint8_t *code)
{
	int32_t value;

	memcpy(&value, code, sizeof(value));
	return value;
}

bool x86_follows_direct_call(const struct elf_file *file, uint64_t address, uint64_t *target)
{
	const uint8_t *code = code_before(file, address, 5);

	if (!code || code[0] != 0xe8)
		return false;
	*target = address + read_int32(code + 1);
	return elf_file_is_code(file, *target);
}

/* The length of an instruction with a one-byte opcode, from its ModRM and SIB bytes. */
static size_t instruction_bytes(uint8_t modrm, uint8_t sib)
{
	enum {
		MODE_PLAIN,
		MODE_DISPLACEMENT_8,
		MODE_DISPLACEMENT_32,
		MODE_REGISTER
	};
	int mode = modrm >> 6;
	bool has_sib = mode != MODE_REGISTER && (modrm & 7) == 4;
	bool absolute = mode == MODE_PLAIN && ((has_sib ? sib : modrm) & 7) == 5;

	return 2 + has_sib + (mode == MODE_DISPLACEMENT_8) +
	       (mode == MODE_DISPLACEMENT_32 || absolute ? 4 : 0);
}

bool x86_follows_indirect_call(const struct elf_file *file, uint64_t address)
{
	for (size_t length = 2; length <= 7; length++) {
		const uint8_t *code = code_before(file, address, length);

		if (code && code[0] == 0xff && (code[1] >> 3 & 7) == 2 &&
		    instruction_bytes(code[1], length > 2 ? code[2] : 0) == length)
			return true;
	}
	return false;
}

#define ENDBR64 "\xf3\x0f\x1e\xfa"

/* Steps over the instruction, if it is the next. */
static bool skip(const uint8_t **code, const uint8_t *end, const char *instruction)
{
	size_t length = strlen(instruction);

	if ((size_t)(end - *code) < length || memcmp(*code, instruction, length) != 0)
		return false;
	*code += length;
	return true;
}

bool x86_is_stub(const struct elf_file *file, uint64_t address)
{
	enum {
		OPCODE_BYTES = 7
	};
	const uint8_t *code = code_before(file, address + OPCODE_BYTES, OPCODE_BYTES);

	if (!code)
		return false;
	const uint8_t *end = code + OPCODE_BYTES;

	skip(&code, end, ENDBR64);
	skip(&code, end, "\xf2");            /* bnd */
	return skip(&code, end, "\xff\x25"); /* jmp *n(%rip) */
}

/* `sub %reg, %rsp` and `mov %reg, %rsp` are alloca(); `and $n, %rsp` realigns the stack. */
static bool has_variable_frame(const uint8_t *code, size_t bytes)
{
	for (const uint8_t *at = code; at + 3 <= code + bytes; at++) {
		bool from_register = (at[0] == 0x48 || at[0] == 0x4c) && (at[2] & 0xc7) == 0xc4;

		if (from_register && (at[1] == 0x29 || at[1] == 0x89))
			return true;
		if (at[0] == 0x48 && (at[1] == 0x83 || at[1] == 0x81) && at[2] == 0xe4)
			return true;
	}
	return false;
}

/* The length of `sub $n, %rsp` or `add $n, %rsp` at `code`, or 0. `growth` is of the stack. */
static size_t read_adjustment(const uint8_t *code, const uint8_t *end, int64_t *growth)
{
	if (end - code < 4 || code[0] != 0x48 || (code[2] != 0xec && code[2] != 0xc4))
		return 0;
	int64_t sign = code[2] == 0xec ? 1 : -1;

	if (code[1] == 0x83) {
		*growth = sign * (int8_t)code[3];
		return 4;
	}
	if (code[1] != 0x81 || end - code < 7)
		return 0;
	*growth = sign * read_int32(code + 3);
	return 7;
}

bool x86_find_way_out(const uint8_t *code, size_t bytes, struct way_out *way)
{
	const uint8_t *end = code + bytes;
	int64_t offset = 0;
	int64_t growth = 0;

	skip(&code, end, ENDBR64);
	bool has_pushed = skip(&code, end, "\x55"); /* push %rbp */

	offset -= has_pushed ? 8 : 0;
	skip(&code, end, "\x48\x89\xe5"); /* mov %rsp, %rbp */
	code += read_adjustment(code, end, &growth);
	offset -= growth;
	if (end - code >= 2 && code[0] == 0xff && (code[1] & 0xf8) == 0xd0) { /* call *%reg */
		growth = 0;
		code += 2 + read_adjustment(code + 2, end, &growth);
		offset -= growth;
	}
	bool pops = skip(&code, end, "\x5d"); /* pop %rbp */

	if (offset < (has_pushed ? -8 : 0) || offset > LARGEST_FRAME_BYTES)
		return false;
	*way = (struct way_out){(int32_t)offset + (pops ? 8 : 0), pops ? (int32_t)offset : -1};
	return way->return_offset >= 0 && skip(&code, end, "\xc3");
}

/* The first growth of the stack, which -fstack-clash-protection makes a page at a time. */
static int64_t local_bytes(const uint8_t *code, const uint8_t *end)
{
	static const uint8_t probe[] = {0x48, 0x83, 0x0c, 0x24, 0x00}; /* orq $0, (%rsp) */
	int64_t total = 0;

	while (code < end) {
		int64_t growth = 0;
		size_t length = read_adjustment(code, end, &growth);

		if (growth <= 0) {
			code++;
			continue;
		}
		total += growth;
		code += length;
		if ((size_t)(end - code) < sizeof(probe) || memcmp(code, probe, sizeof(probe)) != 0)
			break;
	}
	return total;
}

/* Arguments on the stack are dropped straight after the call. In an epilogue, pops would follow. */
static int64_t argument_bytes(const uint8_t *code, const uint8_t *end)
{
	int64_t growth = 0;
	const uint8_t *next = code + read_adjustment(code, end, &growth);

	if (growth >= 0 || end - next < 2)
		return 0;
	bool pops = (next[next[0] == 0x41] & 0xf8) == 0x58;

	return pops ? 0 : -growth;
}

int32_t x86_frame_bytes(const struct elf_file *file, struct address_range function,
			uint64_t address, int pushed_bytes)
{
	size_t bytes = function.end - function.start;
	const uint8_t *code = code_before(file, function.end, bytes);

	if (!code || bytes > LONGEST_FUNCTION_BYTES || address - function.start > bytes ||
	    has_variable_frame(code, bytes))
		return -1;
	const uint8_t *resume = code + (address - function.start);
	int64_t arguments = argument_bytes(resume, code + bytes);
	int64_t total = pushed_bytes + local_bytes(code, resume) + arguments;

	/*
	 * Calls are made on an aligned stack. A word too many is the arguments' padding, which the
	 * prologue made; a word too few is a spare register that it pushed.
	 */
	if (total % 16)
		total += arguments ? -8 : 8;
	return total <= LARGEST_FRAME_BYTES ? (int32_t)total : -1;
}
