#include "dedicated/symbols/unwind_table.h"

#include "dedicated/symbols/debug_file.h"
#include "dedicated/symbols/x86_code.h"

#include <stdlib.h>
#include <string.h>

#define MOST_CACHED 65536 /* for each module: about 4 MB */
#define START_CODE_BYTES 80

struct unwind_table *unwind_table_open(const char *path, const char *build_id)
{
	struct unwind_table *table = xcalloc(1, sizeof(*table));

	elf_file_open(&table->file, path, build_id);
	table->rules = INTERN_WITH(struct unwind_rule);
	table->layouts = INTERN_WITH(struct frame_layout);
	return table;
}

void unwind_table_close(struct unwind_table *table)
{
	if (!table)
		return;
	intern_clear(&table->rules);
	intern_clear(&table->layouts);
	intern_clear(&table->bearings);
	symbol_table_free(&table->symbols);
	dwarf_end(table->dwarf);
	elf_file_close(&table->debug_file);
	elf_file_close(&table->file);
	free(table);
}

void unwind_table_rename(struct unwind_table *table, const char *path)
{
	elf_file_rename(&table->file, path);
}

static Dwarf *open_debug_frame(const struct elf_file *file)
{
	if (!elf_file_section(file, ".debug_frame", NULL))
		return NULL;
	return dwarf_begin_elf(file->elf, DWARF_C_READ, NULL);
}

static Dwarf_Frame *find_frame(struct unwind_table *table, uint64_t address)
{
	Dwarf_Frame *frame = elf_file_frame(&table->file, address);

	if (frame || !elf_file_is_code(&table->file, address))
		return frame;
	if (!table->sought_debug_frame) {
		table->sought_debug_frame = true;
		table->dwarf = open_debug_frame(&table->file);
		if (!table->dwarf && debug_file_open(&table->debug_file, &table->file))
			table->dwarf = open_debug_frame(&table->debug_file);
	}
	return dwarf_cfi_addrframe(dwarf_getcfi(table->dwarf), address, &frame) == 0 ? frame : NULL;
}

/* The vDSO of AArch64 does not describe the code that returns from a signal handler. */
static bool is_aarch64_sigreturn(const struct elf_file *file, uint64_t address)
{
	static const uint32_t sigreturn[] = {0xd2801168, 0xd4000001}; /* mov x8, #139; svc #0 */
	const uint8_t *code = elf_file_bytes(file, (address + 1) & ~3ULL, sizeof(sigreturn));

	return file->header.e_machine == EM_AARCH64 && code &&
	       memcmp(code, sigreturn, sizeof(sigreturn)) == 0;
}

/* The stack then holds a siginfo_t and a ucontext_t, with x0 to x30, sp and pc in a row. */
static struct recipe aarch64_interrupted(int number)
{
	enum {
		X0_OFFSET = 128 + 176 + 8
	};

	return (struct recipe){.base = UNWIND_SP, .offset = X0_OFFSET + number * 8, .load = true};
}

static struct unwind_rule make_rule(struct unwind_table *table, uint64_t address)
{
	if (is_aarch64_sigreturn(&table->file, address))
		return (struct unwind_rule){
			.fp = aarch64_interrupted(29),
			.extra = aarch64_interrupted(30),
			.cfa = aarch64_interrupted(31),
			.pc = aarch64_interrupted(32),
			.kind = RULE_SIGNAL,
		};
	Dwarf_Frame *frame = find_frame(table, address);
	uint64_t entry = table->file.header.e_entry;
	struct unwind_rule rule = {.kind = RULE_NONE};

	if (frame)
		rule = unwind_rule_from_frame(frame, address);
	else if (entry && address - entry < START_CODE_BYTES)
		rule.kind =
			RULE_ROOT; /* the loader's entry, under constructors, is not described */
	free(frame);
	return rule;
}

static void *add_cached(struct intern *cache, uint64_t address)
{
	if (cache->count >= MOST_CACHED)
		intern_clear(cache);
	return intern_entry(cache, &address, sizeof(address));
}

const struct unwind_rule *unwind_table_rule(struct unwind_table *table, uint64_t address)
{
	int32_t id = intern_find(&table->rules, &address, sizeof(address));

	if (id >= 0)
		return intern_value(&table->rules, id);
	struct unwind_rule made = make_rule(table, address);

	spinlock_take(&table->rules_lock);
	struct unwind_rule *rule = add_cached(&table->rules, address);

	*rule = made;
	spinlock_release(&table->rules_lock);
	return rule;
}

struct unwind_rule unwind_table_known_rule(struct unwind_table *table, uint64_t address)
{
	struct unwind_rule rule = {.kind = RULE_NONE};

	spinlock_take(&table->rules_lock);
	int32_t id = intern_find(&table->rules, &address, sizeof(address));

	if (id >= 0)
		rule = *(struct unwind_rule *)intern_value(&table->rules, id);
	spinlock_release(&table->rules_lock);
	return rule;
}

struct frame_layout unwind_table_layout(struct unwind_table *table, uint64_t address,
					uint64_t resume)
{
	int32_t id = intern_find(&table->layouts, &address, sizeof(address));
	struct frame_layout layout = {.bytes = -1};
	struct address_range function;

	if (id >= 0)
		return *(struct frame_layout *)intern_value(&table->layouts, id);
	if (elf_file_function(&table->file, address, &function))
		layout = (struct frame_layout){
			function.start,
			x86_frame_bytes(&table->file, function, resume,
					unwind_table_rule(table, address)->pushed_bytes)};
	*(struct frame_layout *)add_cached(&table->layouts, address) = layout;
	return layout;
}
