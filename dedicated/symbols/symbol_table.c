#include "dedicated/symbols/symbol_table.h"

#include "dedicated/symbols/calls.h"
#include "dedicated/symbols/mangling.h"

#include <stdlib.h>
#include <string.h>

#define VERSION_HIDDEN 0x8000

static void add_symbol(struct symbol_table *table, int type, struct symbol symbol)
{
	if (type == STT_FUNC || type == STT_GNU_IFUNC)
		VECTOR_PUSH(&table->functions, symbol);
	else if (type == STT_OBJECT || type == STT_COMMON)
		VECTOR_PUSH(&table->variables, symbol);
}

static bool read_section(struct symbol_table *table, const struct elf_file *file, const char *name,
			 Elf_Data *versions)
{
	GElf_Shdr header;
	Elf_Data *data = elf_getdata(elf_file_section(file, name, &header), NULL);
	const char *source = NULL;
	GElf_Sym entry;

	for (int i = 0; data && gelf_getsym(data, i, &entry); i++) {
		struct symbol symbol = {
			.range = {entry.st_value, entry.st_value + entry.st_size},
			.name = elf_strptr(file->elf, header.sh_link, entry.st_name),
			.binding = GELF_ST_BIND(entry.st_info),
		};
		bool named = symbol.name && *symbol.name;
		GElf_Versym version;

		/* Symbols that the linker made local follow a file with no name. */
		if (GELF_ST_TYPE(entry.st_info) == STT_FILE)
			source = named ? symbol.name : NULL;
		if (!named || entry.st_shndx == SHN_UNDEF || entry.st_shndx == SHN_ABS)
			continue;
		if (symbol.binding == STB_LOCAL &&
		    GELF_ST_VISIBILITY(entry.st_other) == STV_DEFAULT)
			symbol.source = source;
		if (versions && gelf_getversym(versions, i, &version))
			symbol.obsolete = version & VERSION_HIDDEN;
		add_symbol(table, GELF_ST_TYPE(entry.st_info), symbol);
	}
	return table->functions.count || table->variables.count;
}

void symbol_table_load(struct symbol_table *table, const struct elf_file *file,
		       const struct elf_file *debug)
{
	table->complete = read_section(table, file, ".symtab", NULL) ||
			  read_section(table, debug, ".symtab", NULL);
	if (!table->complete)
		read_section(table, file, ".dynsym",
			     elf_getdata(elf_file_section(file, ".gnu.version", NULL), NULL));
	ranges_sort(RANGE_ITEMS(&table->functions));
	ranges_sort(RANGE_ITEMS(&table->variables));
}

void symbol_table_free(struct symbol_table *table)
{
	free(table->functions.items);
	free(table->variables.items);
	intern_clear(&table->by_name);
	intern_clear(&table->by_jump);
}

/* Lower is better known: `read` before `__read` before `__GI___libc_read`. */
static int compare_aliases(const struct symbol *a, const struct symbol *b)
{
	const struct symbol *pair[] = {a, b};
	uint8_t demerits[2][6];

	for (int i = 0; i < 2; i++) {
		const char *name = pair[i]->name;
		size_t length = strcspn(name, "@");

		demerits[i][0] = pair[i]->range.start == pair[i]->range.end;
		demerits[i][1] = pair[i]->binding == STB_LOCAL;
		demerits[i][2] = strspn(name, "_");
		demerits[i][3] = pair[i]->obsolete || (name[length] && name[length + 1] != '@');
		demerits[i][4] = pair[i]->binding == STB_WEAK;
		demerits[i][5] = length < UINT8_MAX ? length : UINT8_MAX;
	}
	return memcmp(demerits[0], demerits[1], sizeof(demerits[0]));
}

static const struct symbol *best_alias(struct symbol *symbols, size_t count, size_t item_bytes,
				       uint64_t address)
{
	const struct symbol *best = ranges_floor(symbols, count, item_bytes, address);

	for (const struct symbol *alias = best;
	     alias && alias < symbols + count && alias->range.start == best->range.start; alias++) {
		if (compare_aliases(alias, best) < 0)
			best = alias;
	}
	return best;
}

const struct symbol *symbol_table_function(struct symbol_table *table, struct elf_file *file,
					   uint64_t address)
{
	const struct symbol *symbol = best_alias(RANGE_ITEMS(&table->functions), address);
	struct address_range function;

	if (!symbol || address < symbol->range.end || address == symbol->range.start)
		return symbol;
	if (symbol->range.end > symbol->range.start)
		return NULL;
	/* Assembly may give no size. The next symbol bounds it only if none has been stripped. */
	if (elf_file_function(file, address, &function))
		return function.start == symbol->range.start ? symbol : NULL;
	return table->complete && elf_file_is_code(file, address) ? symbol : NULL;
}

const struct symbol *symbol_table_variable(struct symbol_table *table, uint64_t address)
{
	const struct symbol *symbol = best_alias(RANGE_ITEMS(&table->variables), address);

	return symbol && address < symbol->range.end ? symbol : NULL;
}

struct name_key {
	const char *source;
	char name[1024];
};

/* Returns the key's size. Longer names are told apart by their first kilobyte. */
static size_t make_key(struct name_key *key, const char *source, const char *name, size_t length)
{
	if (length > sizeof(key->name))
		length = sizeof(key->name);
	key->source = source;
	memcpy(key->name, name, length);
	return offsetof(struct name_key, name) + length;
}

static void index_names(struct symbol_table *table)
{
	table->by_name = INTERN_WITH(size_t);
	for (size_t i = 0; i < table->functions.count; i++) {
		const struct symbol *symbol = &table->functions.items[i];
		struct name_key key;
		size_t bytes =
			make_key(&key, symbol->source, symbol->name, strcspn(symbol->name, "@"));

		*(size_t *)intern_entry(&table->by_name, &key, bytes) = i;
	}
}

const struct symbol *symbol_table_named(struct symbol_table *table, const char *source,
					const char *name, size_t length)
{
	const char *sources[] = {source, NULL};

	if (!table->by_name.count)
		index_names(table);
	for (size_t i = 0; i < ARRAY_LENGTH(sources); i++) {
		struct name_key key;
		size_t bytes = make_key(&key, sources[i], name, length);
		int32_t id = intern_find(&table->by_name, &key, bytes);

		if (id < 0)
			continue;
		size_t index = *(size_t *)intern_value(&table->by_name, id);

		return best_alias(RANGE_ITEMS(&table->functions),
				  table->functions.items[index].range.start);
	}
	return NULL;
}

const struct symbol *symbol_table_original(struct symbol_table *table, const struct symbol *symbol)
{
	size_t length = symbol_original_length(symbol->name);

	return symbol->name[length]
		       ? symbol_table_named(table, symbol->source, symbol->name, length)
		       : symbol;
}

static void index_jumps(struct symbol_table *table, const struct elf_file *file)
{
	const uint64_t longest_entrance_bytes = 16;

	table->has_jumps = true;
	table->by_jump.value_bytes = sizeof(int32_t);
	for (size_t i = 0; i < table->functions.count; i++) {
		struct address_range range = table->functions.items[i].range;
		uint64_t target;
		bool is_new;

		if (i && range.start == table->functions.items[i - 1].range.start)
			continue; /* an alias */
		if (!follows_direct_jump(file, range.end, &target))
			continue;

		int32_t *index = intern_value(&table->by_jump, intern_add(&table->by_jump, &target,
									  sizeof(target), &is_new));

		*index = is_new && range.end - range.start <= longest_entrance_bytes ? (int32_t)i
										     : -1;
	}
}

const struct symbol *symbol_table_entrance(struct symbol_table *table, const struct elf_file *file,
					   uint64_t address)
{
	if (!table->has_jumps)
		index_jumps(table, file);

	int32_t id = intern_find(&table->by_jump, &address, sizeof(address));
	int32_t index = id < 0 ? -1 : *(int32_t *)intern_value(&table->by_jump, id);

	return index < 0 ? NULL
			 : best_alias(RANGE_ITEMS(&table->functions),
				      table->functions.items[index].range.start);
}
