#include "lib/runtime/unwind.h"

#include "lib/runtime/modules.h"

#include <dwarf.h>

/* DWARF's numbers. */
#if defined(__x86_64__)
#define FP_REGISTER 6
#define SP_REGISTER 7
#else
#define FP_REGISTER 29
#define SP_REGISTER 31
#endif
#define NO_REGISTER UINT8_MAX

#define MAX_REMEMBERED 2
#define OPCODE_MASK 0xc0
#define FORMAT_MASK 0x0f
/* The only form of .eh_frame_hdr that linkers write: a version, then three encodings. */
#define INDEX_FORMAT                                                                               \
	(1 | (DW_EH_PE_pcrel | DW_EH_PE_sdata4) << 8 | DW_EH_PE_udata4 << 16 |                     \
	 (DW_EH_PE_datarel | DW_EH_PE_sdata4) << 24)

/* Past `end` it gives zeros. */
struct reader {
	const uint8_t *at;
	const uint8_t *end;
	bool failed;
};

enum place {
	PLACE_UNCHANGED,
	PLACE_FROM_CFA,
	PLACE_FROM_FP,
	PLACE_UNDEFINED,
	PLACE_UNKNOWN,
};

struct saved {
	int32_t offset;
	enum place place;
};

/* The CFA is the caller's sp. */
struct rules {
	int32_t cfa_offset;
	uint8_t cfa_register;
	bool cfa_is_loaded;
	struct saved fp;
	struct saved pc;
};

struct program {
	uint64_t address; /* up to which `rules` have been worked out */
	uint64_t target;
	uint32_t code_factor;
	int32_t data_factor;
	uint32_t pc_register;
	uint8_t address_encoding;
	bool has_extras;
	uint8_t remembered_count;
	struct rules rules;
	struct rules initial;
	struct rules remembered[MAX_REMEMBERED];
};

static uint64_t read_unsigned(struct reader *reader, unsigned bytes)
{
	uint64_t value = 0;

	reader->failed |= reader->end - reader->at < (ptrdiff_t)bytes;
	for (unsigned i = 0; i < bytes && !reader->failed; i++)
		value |= (uint64_t)*reader->at++ << 8 * i;
	return value;
}

static uint64_t read_leb(struct reader *reader, bool is_signed)
{
	uint64_t value = 0;

	for (unsigned shift = 0; shift < 63; shift += 7) {
		uint64_t byte = read_unsigned(reader, 1);

		value |= (byte & 0x7f) << shift;
		if (!(byte & 0x80))
			return is_signed && byte & 0x40 ? value | UINT64_MAX << (shift + 7) : value;
	}
	reader->failed = true;
	return 0;
}

/* Steps over `bytes`, and returns a reader of them. */
static struct reader read_block(struct reader *reader, uint64_t bytes)
{
	const uint8_t *start = reader->at;

	reader->failed |= bytes > (uint64_t)(reader->end - start);
	if (!reader->failed)
		reader->at += bytes;
	return (struct reader){start, reader->at, reader->failed};
}

static uint64_t read_encoded(struct reader *reader, uint8_t encoding)
{
	uint64_t base = (encoding & 0x70) == DW_EH_PE_pcrel ? (uint64_t)reader->at : 0;

	switch (encoding & FORMAT_MASK) {
	case DW_EH_PE_sdata4:
		return base + (int32_t)read_unsigned(reader, 4);
	case DW_EH_PE_udata4:
		return base + read_unsigned(reader, 4);
	case DW_EH_PE_absptr:
	case DW_EH_PE_udata8:
	case DW_EH_PE_sdata8:
		return base + read_unsigned(reader, 8);
	default:
		reader->failed = true;
		return 0;
	}
}

/* From `address` to the end of its segment. */
static struct reader open_memory(const struct dynamic_module *module, uint64_t address)
{
	const ElfW(Phdr) *segment = dynamic_segment_at(module, address);

	if (!segment || !(segment->p_flags & PF_R))
		return (struct reader){.failed = true};
	return (struct reader){
		(const uint8_t *)address,
		(const uint8_t *)(module->bias + segment->p_vaddr + segment->p_memsz), false};
}

static struct reader open_record(const struct dynamic_module *module, uint64_t address)
{
	struct reader memory = open_memory(module, address);

	return read_block(&memory, read_unsigned(&memory, 4));
}

/* The address of the record of the last function that starts no later than `pc`, or 0. */
static uint64_t find_record(const struct dynamic_module *module, uint64_t pc)
{
	const ElfW(Phdr) *segment = dynamic_segment(module, PT_GNU_EH_FRAME);
	uint64_t base = segment ? module->bias + segment->p_vaddr : 0;
	struct reader index = open_memory(module, base);

	if (base % sizeof(int32_t) || read_unsigned(&index, 4) != INDEX_FORMAT)
		return 0;
	read_unsigned(&index, 4);

	uint64_t low = 0;
	uint64_t high = read_unsigned(&index, 4);
	const struct {
		int32_t start;
		int32_t record;
	} *rows = (const void *)read_block(&index, high * sizeof(*rows)).at;

	while (!index.failed && low < high) {
		uint64_t middle = (low + high) / 2;

		if (base + rows[middle].start <= pc)
			low = middle + 1;
		else
			high = middle;
	}
	return low ? base + rows[low - 1].record : 0;
}

/* Reads the record that functions have in common, up to its instructions. */
static void read_common(struct reader *reader, struct program *program)
{
	read_unsigned(reader, 4);

	bool is_first_version = read_unsigned(reader, 1) == 1;
	struct reader letters = *reader;

	while (read_unsigned(reader, 1))
		continue;
	program->code_factor = read_leb(reader, false);
	program->data_factor = (int32_t)read_leb(reader, true);
	program->pc_register =
		is_first_version ? read_unsigned(reader, 1) : read_leb(reader, false);

	struct reader extras = {0};

	for (uint64_t letter; (letter = read_unsigned(&letters, 1));) {
		if (letter == 'z') {
			program->has_extras = true;
			extras = read_block(reader, read_leb(reader, false));
		} else if (letter == 'R') {
			program->address_encoding = read_unsigned(&extras, 1);
		} else if (letter == 'P') {
			read_encoded(&extras, read_unsigned(&extras, 1));
		} else if (letter == 'L') {
			read_unsigned(&extras, 1);
		} else if (letter != 'B') {
			/* Such as 'S', for the frame of a signal. */
			reader->failed = true;
		}
	}
	reader->failed |= extras.failed;
}

static void set_saved(struct program *program, uint64_t number, enum place place, uint64_t offset)
{
	if (number == FP_REGISTER)
		program->rules.fp = (struct saved){(int32_t)offset, place};
	else if (number == program->pc_register)
		program->rules.pc = (struct saved){(int32_t)offset, place};
}

static void restore_saved(struct program *program, uint64_t number)
{
	struct saved initial = number == FP_REGISTER ? program->initial.fp : program->initial.pc;

	set_saved(program, number, initial.place, initial.offset);
}

static void set_cfa_register(struct rules *rules, uint64_t number)
{
	rules->cfa_register = number < NO_REGISTER ? number : NO_REGISTER;
	rules->cfa_is_loaded = false;
}

/* Of all expressions, only those that gcc writes where it realigns the stack: fp + `offset`. */
static bool read_expression(struct reader *reader, bool loads, int32_t *offset)
{
	struct reader expression = read_block(reader, read_leb(reader, false));

	if (read_unsigned(&expression, 1) != DW_OP_breg0 + FP_REGISTER)
		return false;
	*offset = (int32_t)read_leb(&expression, true);
	return (!loads || read_unsigned(&expression, 1) == DW_OP_deref) && !expression.failed &&
	       expression.at == expression.end;
}

/* The instructions whose first operand is a register that is saved. False for any other. */
static bool follow_save(struct reader *reader, struct program *program, uint8_t opcode)
{
	uint64_t number = read_leb(reader, false);
	int32_t offset = 0;

	switch (opcode) {
	case DW_CFA_offset_extended:
	case DW_CFA_offset_extended_sf:
		set_saved(program, number, PLACE_FROM_CFA,
			  read_leb(reader, opcode != DW_CFA_offset_extended) *
				  program->data_factor);
		return true;
	case DW_CFA_restore_extended:
		restore_saved(program, number);
		return true;
	case DW_CFA_undefined:
	case DW_CFA_same_value:
		set_saved(program, number,
			  opcode == DW_CFA_undefined ? PLACE_UNDEFINED : PLACE_UNCHANGED, 0);
		return true;
	case DW_CFA_register:
	case DW_CFA_val_offset:
	case DW_CFA_val_offset_sf:
		read_leb(reader, false);
		set_saved(program, number, PLACE_UNKNOWN, 0);
		return true;
	case DW_CFA_expression:
	case DW_CFA_val_expression: {
		bool is_known =
			read_expression(reader, false, &offset) && opcode == DW_CFA_expression;

		set_saved(program, number, is_known ? PLACE_FROM_FP : PLACE_UNKNOWN, offset);
		return true;
	}
	default:
		return false;
	}
}

static bool follow(struct reader *reader, struct program *program, uint8_t opcode)
{
	struct rules *rules = &program->rules;
	uint8_t operand = opcode & ~OPCODE_MASK;

	switch (opcode & OPCODE_MASK ? opcode & OPCODE_MASK : opcode) {
	case DW_CFA_nop:
	case DW_CFA_GNU_window_save: /* on AArch64: the return address is signed */
		return true;
	case DW_CFA_GNU_args_size:
		read_leb(reader, false);
		return true;
	case DW_CFA_advance_loc:
		program->address += (uint64_t)operand * program->code_factor;
		return true;
	case DW_CFA_advance_loc1:
	case DW_CFA_advance_loc2:
	case DW_CFA_advance_loc4:
		program->address += read_unsigned(reader, 1U << (opcode - DW_CFA_advance_loc1)) *
				    program->code_factor;
		return true;
	case DW_CFA_offset:
		set_saved(program, operand, PLACE_FROM_CFA,
			  read_leb(reader, false) * program->data_factor);
		return true;
	case DW_CFA_restore:
		restore_saved(program, operand);
		return true;
	case DW_CFA_remember_state:
		if (program->remembered_count == MAX_REMEMBERED)
			return false;
		program->remembered[program->remembered_count++] = *rules;
		return true;
	case DW_CFA_restore_state:
		if (!program->remembered_count)
			return false;
		*rules = program->remembered[--program->remembered_count];
		return true;
	case DW_CFA_def_cfa:
		set_cfa_register(rules, read_leb(reader, false));
		rules->cfa_offset = (int32_t)read_leb(reader, false);
		return true;
	case DW_CFA_def_cfa_register:
		set_cfa_register(rules, read_leb(reader, false));
		return true;
	case DW_CFA_def_cfa_offset:
		rules->cfa_offset = (int32_t)read_leb(reader, false);
		return true;
	case DW_CFA_def_cfa_expression:
		rules->cfa_register = read_expression(reader, true, &rules->cfa_offset)
					      ? FP_REGISTER
					      : NO_REGISTER;
		rules->cfa_is_loaded = true;
		return true;
	default:
		return follow_save(reader, program, opcode);
	}
}

static bool run(struct reader *reader, struct program *program)
{
	while (!reader->failed && reader->at < reader->end && program->address <= program->target) {
		if (!follow(reader, program, read_unsigned(reader, 1)))
			return false;
	}
	return !reader->failed;
}

static bool find_rules(struct program *program)
{
	const struct module *module = modules_find(program->target);

	if (!module)
		return false;

	struct reader function =
		open_record(&module->elf, find_record(&module->elf, program->target));
	uint64_t link = (uint64_t)function.at;
	struct reader common = open_record(&module->elf, link - read_unsigned(&function, 4));

	read_common(&common, program);
	program->address = read_encoded(&function, program->address_encoding);
	if (program->target - program->address >=
	    read_encoded(&function, program->address_encoding & FORMAT_MASK))
		return false;
	if (program->has_extras)
		read_block(&function, read_leb(&function, false));
	if (!run(&common, program))
		return false;
	program->initial = program->rules;
	return run(&function, program);
}

static bool load(const struct caller *frame, uint64_t stack_end, uint64_t address, uint64_t *value)
{
	if (address < frame->sp || address > stack_end - sizeof(*value) || address % sizeof(*value))
		return false;
	*value = *(const uint64_t *)address;
	return true;
}

/* 0 if it is not on the stack. */
static uint64_t address_of(struct saved saved, const struct caller *frame, uint64_t cfa)
{
	if (saved.place == PLACE_FROM_CFA)
		return cfa + saved.offset;
	return saved.place == PLACE_FROM_FP ? frame->fp + saved.offset : 0;
}

enum unwind_result unwind_step(struct caller *frame, uint64_t stack_end, uint64_t *saved_at)
{
	struct program program = {.target = frame->pc - 1, .rules.cfa_register = NO_REGISTER};
	const struct rules *rules = &program.rules;
	struct caller next = *frame;

	if (!find_rules(&program))
		return UNWIND_STUCK;
	if (rules->pc.place == PLACE_UNDEFINED)
		return UNWIND_AT_ROOT;
	if (rules->cfa_register != SP_REGISTER && rules->cfa_register != FP_REGISTER)
		return UNWIND_STUCK;
	next.sp = (rules->cfa_register == SP_REGISTER ? frame->sp : frame->fp) + rules->cfa_offset;
	if (rules->cfa_is_loaded && !load(frame, stack_end, next.sp, &next.sp))
		return UNWIND_STUCK;
	*saved_at = address_of(rules->pc, frame, next.sp);
	if (next.sp <= frame->sp || !load(frame, stack_end, *saved_at, &next.pc))
		return UNWIND_STUCK;
	if (rules->fp.place != PLACE_UNCHANGED &&
	    !load(frame, stack_end, address_of(rules->fp, frame, next.sp), &next.fp))
		next.fp = 0;
	next.pc &= ADDRESS_MASK;
	*frame = next;
	return next.pc ? UNWIND_STEPPED : UNWIND_AT_ROOT;
}
