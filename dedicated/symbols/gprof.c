/* gprof drops most symbols with a dot in them, and gives their time to the symbol before. */
#include "dedicated/symbols/binary_private.h"

#include <fnmatch.h>
#include <string.h>

static bool is_kept(const char *symbol)
{
	return !strchr(symbol, '.') ||
	       fnmatch("+([!.])+(?(.clone|.constprop).+([0-9]))", symbol, FNM_EXTMATCH) == 0;
}

bool binary_gprof_drops(struct binary *binary, uint64_t address)
{
	binary_load(binary);

	const struct symbol *symbol =
		symbol_table_function(&binary->symbols, &binary->file, address);

	return symbol && !is_kept(symbol->name);
}

uint64_t binary_gprof_address(struct binary *binary, const struct source_function *source)
{
	const struct function *function = (const struct function *)source;
	const struct symbol *own =
		symbol_table_function(&binary->symbols, &binary->file, source->address);

	if (!own || is_kept(own->name))
		return source->address;

	const char *name = function->host_symbol ?: own->name;
	const struct symbol *host =
		symbol_table_named(&binary->symbols, own->source, name, strcspn(name, "."));

	return host ? host->range.start : 0;
}
