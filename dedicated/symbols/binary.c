#include "dedicated/symbols/binary_private.h"
#include "dedicated/symbols/debug_file.h"
#include "dedicated/symbols/mangling.h"
#include "dedicated/symbols/role.h"
#include "lib/contract/basics.h"

#include <dwarf.h>
#include <stdlib.h>

/* A system call for every look-up would be a tenth of their cost. */
#define CHECK_INTERVAL_NS (200 * NS_PER_US)

struct binary *binary_open(const char *path, const char *build_id)
{
	struct binary *binary = xcalloc(1, sizeof(*binary));

	if (is_perf_map(path))
		binary->generated = perf_map_open(path);
	else
		elf_file_open(&binary->file, path, build_id);
	binary->role = module_role(path);
	binary->marks = INTERN_WITH(enum function_role);
	function_table_init(&binary->functions);
	debug_source_init(&binary->source);
	return binary;
}

void binary_rename(struct binary *binary, const char *path)
{
	elf_file_rename(&binary->file, path);
	binary->role = module_role(path);
}

/* The functions and paths that were given out are copies, and stay. */
static void forget_contents(struct binary *binary)
{
	debug_index_close(binary->index);
	binary->index = NULL;
	symbol_table_free(&binary->symbols);
	binary->symbols = (struct symbol_table){0};
	elf_file_close(&binary->debug_file);
}

void binary_close(struct binary *binary)
{
	if (!binary)
		return;
	function_table_free(&binary->functions);
	intern_clear(&binary->marks);
	debug_source_free(&binary->source);
	forget_contents(binary);
	elf_file_close(&binary->file);
	perf_map_close(binary->generated);
	free(binary);
}

/* Reading a mapped file that has been cut short would be fatal. */
static void check_intact(struct binary *binary)
{
	uint64_t time_ns = now_ns();

	if (time_ns < binary->checked_ns + CHECK_INTERVAL_NS)
		return;
	binary->checked_ns = time_ns;
	if (elf_file_overwritten(&binary->file) || elf_file_overwritten(&binary->debug_file)) {
		forget_contents(binary);
		elf_file_refuse(&binary->file, "written over while it was being profiled");
	}
}

void binary_load(struct binary *binary)
{
	check_intact(binary);
	if (binary->loaded || !binary->file.elf)
		return;
	/* Decompressing libc's DWARF would take longer than many a program runs. */
	bool wants_dwarf = binary->role == ROLE_PROGRAM;
	bool has_dwarf = elf_file_has_dwarf(&binary->file);

	binary->loaded = true;
	if (!has_dwarf && !debug_file_open(&binary->debug_file, &binary->file) && wants_dwarf)
		debug_file_download(&binary->debug_file, &binary->file);
	symbol_table_load(&binary->symbols, &binary->file, &binary->debug_file);
	if (wants_dwarf)
		binary->index = debug_index_open(&binary->file,
						 has_dwarf ? &binary->file : &binary->debug_file);
}

const char *binary_problem(const struct binary *binary)
{
	return binary->file.problem;
}

bool binary_has_symbols(struct binary *binary)
{
	binary_load(binary);
	return binary->generated ? perf_map_has_names(binary->generated) : binary->symbols.complete;
}

bool binary_has_lines(struct binary *binary)
{
	binary_load(binary);
	return binary->index;
}

void binary_expect(struct binary *binary, uint64_t address)
{
	if (!binary->loaded && binary->role == ROLE_PROGRAM)
		binary_load(binary);
	debug_index_expect(binary->index, address);
}

void binary_read_ahead(struct binary *binary, size_t threads)
{
	if (binary->loaded)
		binary_load(binary);
	debug_index_read_ahead(binary->index, threads);
}

static void apply_mark(struct binary *binary, struct function *function)
{
	int32_t id = intern_find(&binary->marks, &function->source.address, sizeof(uint64_t));

	if (id >= 0)
		function_set_outlined(function,
				      *(enum function_role *)intern_value(&binary->marks, id));
}

/* A function in several pieces lists the one with its entry first. */
static uint64_t entry_of(Dwarf_Die *die)
{
	Dwarf_Addr entry = 0;
	Dwarf_Addr base;
	Dwarf_Addr end;

	if (dwarf_entrypc(die, &entry) != 0)
		dwarf_ranges(die, 0, &base, &entry, &end);
	return entry;
}

/* The out-of-line function around `address`. `die` gets its entry, or zeros. */
static struct function *outer_function(struct binary *binary, uint64_t address, Dwarf_Die *die)
{
	struct function *function = NULL;

	*die = (Dwarf_Die){0};
	binary_load(binary);
	if (debug_index_function(binary->index, address, die))
		function = function_of_die(binary, die, entry_of(die));
	if (!function)
		function = function_of_address(binary, address);
	apply_mark(binary, function);
	return function;
}

const struct source_function *binary_function(struct binary *binary, uint64_t address)
{
	Dwarf_Die die;

	return &outer_function(binary, address, &die)->source;
}

void binary_mark_outlined(struct binary *binary, uint64_t address, enum function_role role)
{
	*(enum function_role *)intern_entry(&binary->marks, &address, sizeof(address)) = role;
	/* It may have been given out already, under its other name. */
	if (binary->loaded)
		binary_function(binary, address);
}

/* Moves `scope` to its block or inlined call that holds `address`. */
static bool enter_scope(Dwarf_Die *scope, uint64_t address)
{
	Dwarf_Die child;

	FOR_EACH_CHILD (&child, scope) {
		int tag = dwarf_tag(&child);

		if ((tag == DW_TAG_inlined_subroutine || tag == DW_TAG_lexical_block ||
		     tag == DW_TAG_try_block || tag == DW_TAG_catch_block) &&
		    dwarf_haspc(&child, address) > 0) {
			*scope = child;
			return true;
		}
	}
	return false;
}

/* Whether an inlined call only joins two pieces that the compiler made of one function. */
static bool is_seam(Dwarf_Die *call, const struct source_function *caller,
		    const struct source_function *callee, struct source_line site)
{
	if (caller->role == ROLE_OMP_REGION || caller->role == ROLE_OMP_TASK)
		return symbol_outlining(die_symbol(call)) != OUTLINED_NOT &&
		       (callee == caller || caller->role == ROLE_OMP_TASK);
	return callee == caller && (site.line == callee->line || !site.line);
}

/* Appends the calls inlined at `address` to `frames[0]`, outermost first. Returns the total. */
static size_t add_inlined(struct binary *binary, Dwarf_Die *scope, uint64_t address,
			  struct source_frame frames[DEEPEST_DIE])
{
	size_t count = 1;

	for (int depth = 1; depth < DEEPEST_DIE && enter_scope(scope, address); depth++) {
		if (dwarf_tag(scope) != DW_TAG_inlined_subroutine)
			continue;
		const struct function *callee = function_of_die(binary, scope, 0);
		struct source_line site = die_call_site(&binary->source, scope);
		struct source_frame *caller = &frames[count - 1];

		if (!callee || is_seam(scope, caller->function, &callee->source, site))
			continue;
		caller->file = site.file;
		caller->line = site.line;
		frames[count++] =
			(struct source_frame){.function = &callee->source, .inlined = true};
	}
	return count;
}

size_t binary_frames(struct binary *binary, uint64_t address, struct source_frame *frames,
		     size_t capacity)
{
	struct source_frame found[DEEPEST_DIE];
	Dwarf_Die die;

	found[0] =
		(struct source_frame){.function = &outer_function(binary, address, &die)->source};
	size_t count = die.addr ? add_inlined(binary, &die, address, found) : 1;

	if (debug_index_unit(binary->index, address, &die)) {
		struct source_line line = unit_line(&binary->source, &die, address);

		found[count - 1].file = line.file;
		found[count - 1].line = line.line;
	}
	/* Without room for all, the outermost are kept: they still make a true path. */
	if (count > capacity)
		count = capacity;
	for (size_t i = 0; i < count; i++)
		frames[i] = found[count - 1 - i];
	return count;
}
