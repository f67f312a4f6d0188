/* Names a function from its DWARF entry, its symbol or, failing both, its address. */
#include "dedicated/symbols/binary_private.h"
#include "dedicated/symbols/generated_name.h"
#include "dedicated/symbols/mangling.h"
#include "dedicated/symbols/plt.h"
#include "dedicated/symbols/readable_name.h"
#include "dedicated/symbols/role.h"
#include "dedicated/symbols/routine.h"
#include "dedicated/symbols/text.h"

#include <dwarf.h>
#include <inttypes.h>
#include <stdlib.h>

char *binary_offset_name(const struct binary *binary, uint64_t address)
{
	return xasprintf("%s+0x%" PRIx64, file_name_of(binary->file.path), address);
}

/* Each unit has its own entry for a function from a header, so name and place identify it. */
static struct function *function_of_source(struct binary *binary, Dwarf_Die *origin)
{
	char *name = die_qualified_name(&binary->source, origin);

	if (!name)
		return NULL;
	struct source_line place = die_definition(&binary->source, origin);
	struct function_key key = {name, place.file, place.line};

	/* clang -gline-tables-only gives no places. */
	if (!place.file)
		key.place = origin->cu;
	struct function *function = function_table_get(&binary->functions, key);

	if (!function->plain_name) {
		function_define(
			function, readable_name(name, place.line),
			function_role(name, place.file, die_language(origin) == DW_LANG_Rust));
		function->source.file = place.file;
		function->source.line = place.line;
	}
	free(name);
	return function;
}

static bool is_clone(struct binary *binary, uint64_t entry)
{
	const struct symbol *symbol = symbol_table_function(&binary->symbols, &binary->file, entry);

	return symbol && symbol->name[symbol_original_length(symbol->name)];
}

struct function *function_of_die(struct binary *binary, Dwarf_Die *die, uint64_t entry)
{
	Dwarf_Die origin = die_origin(die);
	struct intern *known = &binary->functions.by_die;
	bool added;
	int32_t id = intern_add(known, &origin.addr, sizeof(origin.addr), &added);
	struct function *function = *(struct function **)intern_value(known, id);

	if (added) {
		function = symbol_outlining(die_symbol(&origin)) == OUTLINED_NOT
				   ? function_of_source(binary, &origin)
				   : function_of_outlined_die(binary, &origin, entry);
		*(struct function **)intern_value(known, id) = function;
	}
	if (!function || !entry || function->source.address == entry)
		return function;
	if (!function->source.address ||
	    (is_clone(binary, function->source.address) && !is_clone(binary, entry)))
		function->source.address = entry;
	return function;
}

static void define_by_symbol(struct binary *binary, struct function *function,
			     const struct symbol *symbol)
{
	enum outlining outlining = symbol_outlining(symbol->name);
	enum function_role role = binary->role;
	char *name = symbol_demangle(symbol->name);
	uint64_t entry = symbol->range.start;
	Dwarf_Die unit;

	if (debug_index_unit(binary->index, entry, &unit)) {
		struct source_line place = unit_opening_line(&binary->source, &unit, entry);

		function->source.file = place.file;
		function->source.line = place.line;
	}
	if (role == ROLE_PROGRAM)
		role = function_role(name, function->source.file, symbol_is_rust(symbol->name));
	function_define(function,
			*name ? readable_name(name, 0) : binary_offset_name(binary, entry), role);
	function->source.address = entry;
	if (outlining != OUTLINED_NOT)
		function_set_outlined(function, outlining == OUTLINED_CLANG_TASK ? ROLE_OMP_TASK
										 : ROLE_OMP_REGION);
	free(name);
}

static struct function *function_of_symbol(struct binary *binary, const struct symbol *symbol)
{
	const struct symbol *original = symbol_table_original(&binary->symbols, symbol);
	struct function_key key = {0};
	char *shared_name = NULL;

	if (original) {
		key.number = original->range.start;
	} else {
		shared_name =
			xasprintf("%.*s", (int)symbol_original_length(symbol->name), symbol->name);
		key = (struct function_key){.name = shared_name, .place = symbol->source};
	}
	struct function *function = function_table_get(&binary->functions, key);

	if (!function->plain_name)
		define_by_symbol(binary, function, original ? original : symbol);
	free(shared_name);
	return function;
}

/* A stub is the linker's code: the blame for it belongs to its caller. */
static void define_stub(struct binary *binary, struct function *function, const char *target)
{
	char *name = target ? symbol_demangle(target) : xstrdup(file_name_of(binary->file.path));
	char *readable = readable_name(name, 0);
	bool ours = binary->role == ROLE_QPROF || function_role(name, NULL, false) == ROLE_QPROF;

	function_define(function, xasprintf("%s@plt", readable), ours ? ROLE_QPROF : ROLE_SYSTEM);
	free(readable);
	free(name);
}

/* Recompiled code keeps its name and stays one function. */
static struct function *function_of_generated(struct binary *binary, uint64_t address)
{
	uint64_t start = 0;
	const char *found = perf_map_find(binary->generated, address, &start);
	struct generated_name read = generated_name_read(found ? found : "[generated code]");
	struct function *function = function_table_get(
		&binary->functions, (struct function_key){.name = read.identity});

	free(read.identity);
	if (function->plain_name) {
		free(read.name);
		free(read.file);
		return function;
	}
	function_define(function, read.name, read.role);
	function->source.file = function->own_file = read.file;
	function->source.line = read.line;
	function->source.address = start;
	return function;
}

struct function *function_of_address(struct binary *binary, uint64_t address)
{
	if (binary->generated)
		return function_of_generated(binary, address);
	struct plt_entry stub;
	struct address_range bounds;
	const struct symbol *symbol =
		symbol_table_function(&binary->symbols, &binary->file, address);
	bool sized = symbol && address < symbol->range.end;
	bool in_plt = !sized && plt_find(&binary->file, &binary->symbols, address, &stub);

	if (in_plt)
		address = stub.start;
	else if (symbol)
		return function_of_symbol(binary, symbol);
	else if (elf_file_function(&binary->file, address, &bounds))
		address = bounds.start;
	else if (address != binary->file.header.e_entry)
		address = routine_start(&binary->file, address);
	/* A stripped library's pthread_mutex_unlock() may only jump to the code that does it. */
	if (!in_plt && binary->role == ROLE_SYSTEM)
		symbol = symbol_table_entrance(&binary->symbols, &binary->file, address);
	if (!in_plt && symbol)
		return function_of_symbol(binary, symbol);

	struct function *function =
		function_table_get(&binary->functions, (struct function_key){.number = address});

	if (function->plain_name)
		return function;
	function->source.address = address;
	if (in_plt)
		define_stub(binary, function, stub.target);
	else if (binary->file.elf && address == binary->file.header.e_entry && address)
		function_define(function, xstrdup("_start"), ROLE_SYSTEM);
	else
		function_define(function, binary_offset_name(binary, address), binary->role);
	return function;
}
