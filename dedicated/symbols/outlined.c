/* Names the functions that compilers make of OpenMP constructs after their place in the source. */
#include "dedicated/symbols/binary_private.h"
#include "dedicated/symbols/mangling.h"
#include "dedicated/symbols/readable_name.h"
#include "dedicated/symbols/text.h"

#include <dwarf.h>
#include <stdlib.h>

/* clang links a body neither to its function nor to its wrapper. Both start last before it. */
struct preceding_search {
	struct debug_source *source;
	struct source_line place;
	enum outlining wanted;
	int best_line;
	Dwarf_Die best;
};

static void consider(Dwarf_Die *die, void *context)
{
	struct preceding_search *search = context;
	Dwarf_Word line;

	if (dwarf_tag(die) != DW_TAG_subprogram || dwarf_hasattr(die, DW_AT_declaration) ||
	    !die_number(die, DW_AT_decl_line, &line) || line > (Dwarf_Word)search->place.line ||
	    line <= (Dwarf_Word)search->best_line)
		return;
	const char *symbol = die_symbol(die);

	if (symbol_outlining(symbol) != search->wanted)
		return;
	/* Helpers and lambdas start in the middle of the function that is wanted. */
	if (search->wanted == OUTLINED_NOT && (*symbol == '.' || starts_with(symbol, "_ZZ") ||
					       dwarf_hasattr_integrate(die, DW_AT_artificial)))
		return;
	if (die_definition(search->source, die).file != search->place.file)
		return;
	search->best = *die;
	search->best_line = (int)line;
}

static bool find_preceding(struct binary *binary, Dwarf_Die *body, struct source_line place,
			   enum outlining wanted, Dwarf_Die *found)
{
	struct preceding_search search = {
		.source = &binary->source,
		.place = place,
		.wanted = wanted,
	};
	Dwarf_Die unit;

	if (dwarf_diecu(body, &unit, NULL, NULL))
		die_walk(&unit, false, consider, &search);
	if (search.best_line)
		*found = die_origin(&search.best);
	return search.best_line;
}

/* gcc nests a body's entry in that of its function, or of the construct around it. */
static bool find_enclosing(struct binary *binary, Dwarf_Die *body, Dwarf_Die *found)
{
	*found = *body;
	for (int depth = 0; depth < DEEPEST_DIE && die_scope(&binary->source, found, found);
	     depth++) {
		if (dwarf_tag(found) != DW_TAG_subprogram)
			return false;
		if (symbol_outlining(die_symbol(found)) == OUTLINED_NOT)
			return true;
	}
	return false;
}

/* The name of the function whose source holds the construct, to be freed. */
static char *host_name(struct binary *binary, Dwarf_Die *body, uint64_t entry,
		       const char **host_symbol)
{
	const char *symbol = die_symbol(body);
	char *in_symbol = symbol_demangle(symbol);
	const struct function *function = NULL;
	Dwarf_Die host;
	char *name;

	if (*in_symbol ? find_enclosing(binary, body, &host)
		       : find_preceding(binary, body, die_definition(&binary->source, body),
					OUTLINED_NOT, &host))
		function = function_of_die(binary, &host, 0);
	if (function) {
		name = xstrdup(function->plain_name);
		*host_symbol = die_symbol(&host);
	} else {
		name = *in_symbol ? readable_name(in_symbol, 0) : binary_offset_name(binary, entry);
	}
	free(in_symbol);
	return name;
}

/* gcc gives a body no line of its own, but its first instruction has the directive's. */
static struct source_line directive_line(struct binary *binary, Dwarf_Die *body, uint64_t entry)
{
	Dwarf_Die unit;

	if (!dwarf_hasattr(body, DW_AT_decl_line) && debug_index_unit(binary->index, entry, &unit))
		return unit_opening_line(&binary->source, &unit, entry);
	return die_definition(&binary->source, body);
}

/* clang names a task's body like a region's, and need not inline it in the task's entry. */
static bool is_task_body(Dwarf_Die *die)
{
	Dwarf_Die origin = die_origin(die);
	Dwarf_Die child;

	for (int status = dwarf_child(&origin, &child); status == 0;
	     status = dwarf_siblingof(&child, &child)) {
		const char *name = dwarf_diename(&child);

		if (name && strcmp(name, ".part_id.") == 0)
			return true;
	}
	return false;
}

struct function *function_of_outlined_die(struct binary *binary, Dwarf_Die *die, uint64_t entry)
{
	enum outlining outlining = symbol_outlining(die_symbol(die));
	Dwarf_Die body = *die;

	if (outlining == OUTLINED_CLANG_INNER)
		find_preceding(binary, die, die_definition(&binary->source, die), OUTLINED_CLANG,
			       &body);
	else if (outlining == OUTLINED_CLANG && is_task_body(die) &&
		 find_preceding(binary, die, directive_line(binary, die, entry),
				OUTLINED_CLANG_TASK, &body))
		outlining = OUTLINED_CLANG_TASK;
	struct function *function =
		function_table_get(&binary->functions, (struct function_key){.place = body.addr});

	if (function->plain_name)
		return function;
	struct source_line place = directive_line(binary, &body, entry);

	function->source.file = place.file;
	function->source.line = place.line;
	function_define(function, host_name(binary, &body, entry, &function->host_symbol),
			ROLE_OMP_REGION);
	function_set_outlined(function,
			      outlining == OUTLINED_CLANG_TASK ? ROLE_OMP_TASK : ROLE_OMP_REGION);
	return function;
}
