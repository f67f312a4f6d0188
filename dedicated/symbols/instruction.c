#include "dedicated/symbols/calls.h"
#include "dedicated/symbols/decoders.h"

#include <elf.h>
#include <string.h>
#include <sys/param.h>

#define LONGEST_X86_BYTES 15
#define REMEMBERED_INSTRUCTIONS 2039
/* A sweep that began at a guess is trusted once it has gone this far. */
#define X86_SETTLING_BYTES 24

struct decoder {
	csh handle;
	cs_insn *raw;
};

static struct decoder *decoder_for(uint16_t machine)
{
	static struct decoder decoders[2];
	bool is_x86 = machine == EM_X86_64;
	struct decoder *decoder = &decoders[is_x86];

	if (!is_x86 && machine != EM_AARCH64)
		return NULL;
	if (!decoder->handle &&
	    cs_open(is_x86 ? CS_ARCH_X86 : CS_ARCH_ARM64, is_x86 ? CS_MODE_64 : CS_MODE_ARM,
		    &decoder->handle) == CS_ERR_OK) {
		cs_option(decoder->handle, CS_OPT_DETAIL, CS_OPT_ON);
		decoder->raw = cs_malloc(decoder->handle);
	}
	return decoder->raw ? decoder : NULL;
}

/* A call of an atomic helper is read as the instruction that it stands for. */
static uint32_t aarch64_word_at(const struct code_bytes *code, uint64_t address)
{
	const uint8_t *bytes = NULL;
	uint64_t target;
	uint32_t word;

	if (code->file && follows_direct_call(code->file, address + sizeof(word), &target)) {
		uint64_t atomic = atomic_of_helper(code->file, target);

		bytes = atomic ? elf_file_bytes(code->file, atomic, sizeof(word)) : NULL;
	}
	memcpy(&word, bytes ? bytes : code->bytes + (address - code->address), sizeof(word));
	return word;
}

static bool decode(const struct code_bytes *code, uint64_t address, struct instruction *decoded)
{
	struct decoder *decoder = decoder_for(code->machine);

	if (!decoder)
		return false;
	const uint8_t *bytes = code->bytes + (address - code->address);
	size_t left = code->count - (address - code->address);

	*decoded = (struct instruction){
		address,
		address,
		.condition = IF_UNKNOWN,
		.result = NO_REGISTER,
		.left = CONSTANT(0),
		.right = CONSTANT(0),
		.memory.address = CONSTANT(0),
	};
	if (code->machine == EM_AARCH64 && left >= sizeof(uint32_t) &&
	    describe_aarch64_atomic(aarch64_word_at(code, address), decoded))
		return true;
	if (!cs_disasm_iter(decoder->handle, &bytes, &left, &decoded->next, decoder->raw))
		return false;
	(code->machine == EM_X86_64 ? describe_x86 : describe_aarch64)(decoder->handle,
								       decoder->raw, decoded);
	decoded->memory.is_floating =
		(decoded->reads | decoded->writes) & REGISTER_BIT(OTHER_REGISTER);
	return true;
}

/* Samples near each other, and the questions about each, go over the same instructions. */
bool instruction_at(const struct code_bytes *code, uint64_t address, struct instruction *decoded)
{
	static struct remembered {
		struct instruction instruction;
		const struct elf_file *file;
		uint16_t machine;
		uint8_t bytes[LONGEST_X86_BYTES];
	} cache[REMEMBERED_INSTRUCTIONS];
	struct remembered *known = &cache[address % REMEMBERED_INSTRUCTIONS];
	uint64_t offset = address - code->address;
	uint64_t length = known->instruction.next - known->instruction.address;

	if (offset >= code->count)
		return false;
	if (length && known->instruction.address == address && known->file == code->file &&
	    known->machine == code->machine && length <= code->count - offset &&
	    memcmp(known->bytes, code->bytes + offset, length) == 0) {
		*decoded = known->instruction;
		return true;
	}
	if (!decode(code, address, decoded))
		return false;
	*known = (struct remembered){*decoded, code->file, code->machine, {0}};
	memcpy(known->bytes, code->bytes + offset,
	       MIN(decoded->next - address, sizeof(known->bytes)));
	return true;
}

bool instruction_in(const struct elf_file *file, uint64_t address, struct instruction *decoded)
{
	struct code_bytes code = {file->header.e_machine, address, NULL, LONGEST_X86_BYTES, file};

	while (code.count > 0 && !(code.bytes = elf_file_bytes(file, address, code.count)))
		code.count--;
	return code.bytes && instruction_at(&code, address, decoded);
}

/* Returns where the sweep stopped, which is `end` if it met it. */
static uint64_t sweep(const struct code_bytes *code, uint64_t start, uint64_t end, uint64_t *starts,
		      size_t capacity, size_t *count)
{
	struct instruction instruction;

	for (*count = 0; start < end && instruction_at(code, start, &instruction);) {
		*count += *count < capacity;
		memmove(starts + 1, starts, (*count - 1) * sizeof(*starts));
		starts[0] = start;
		start = instruction.next;
	}
	return start;
}

size_t instructions_before(const struct code_bytes *code, uint64_t address, uint64_t *starts,
			   size_t capacity)
{
	size_t count = 0;

	if (address - code->address > code->count)
		return 0;
	if (code->machine == EM_AARCH64) {
		for (; count < capacity && address >= code->address + 4; count++)
			starts[count] = address -= 4;
		return count;
	}
	uint64_t start = code->address;

	for (int tries = 0; tries < LONGEST_X86_BYTES; tries++) {
		uint64_t stop = sweep(code, start, address, starts, capacity, &count);

		if (stop == address)
			return count;
		start = (stop < address ? stop : start) + 1;
		if (start + X86_SETTLING_BYTES > address)
			break;
	}
	return 0;
}

uint64_t sum_registers(struct sum sum)
{
	return REGISTER_BIT(sum.base) | REGISTER_BIT(sum.index);
}

uint64_t sum_value(struct sum sum, const struct registers *registers)
{
	uint64_t base = sum.base == NO_REGISTER ? 0 : registers->general[sum.base];
	uint64_t index = sum.index == NO_REGISTER ? 0 : registers->general[sum.index];

	if (sum.extension != INDEX_WHOLE)
		index = sum.extension == INDEX_SIGNED_WORD ? (uint64_t)(int32_t)index
							   : (uint32_t)index;
	return base + (index << sum.shift) + (uint64_t)sum.offset;
}
