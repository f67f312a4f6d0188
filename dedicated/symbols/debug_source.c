#include "dedicated/symbols/debug_source.h"

#include "dedicated/symbols/mangling.h"
#include "dedicated/symbols/text.h"

#include <dwarf.h>
#include <limits.h>
#include <stdlib.h>

struct child_list {
	VECTOR(struct address_range) entries; /* only `start` is used: where each is in memory */
};

void debug_source_init(struct debug_source *source)
{
	*source = (struct debug_source){
		.paths = INTERN_WITH(char *),
		.spelled = INTERN_WITH(const char *),
		.children = INTERN_WITH(struct child_list),
	};
}

void debug_source_free(struct debug_source *source)
{
	for (int32_t id = 0; id < (int32_t)source->paths.count; id++)
		free(*(char **)intern_value(&source->paths, id));
	for (int32_t id = 0; id < (int32_t)source->children.count; id++)
		free(((struct child_list *)intern_value(&source->children, id))->entries.items);
	intern_clear(&source->paths);
	intern_clear(&source->spelled);
	intern_clear(&source->children);
}

bool die_reference(Dwarf_Die *die, int attribute, Dwarf_Die *target)
{
	Dwarf_Attribute value;
	Dwarf_Die found;

	if (!dwarf_formref_die(dwarf_attr(die, attribute, &value), &found))
		return false;
	*target = found;
	return true;
}

bool die_number(Dwarf_Die *die, int attribute, Dwarf_Word *value)
{
	Dwarf_Attribute found;

	return dwarf_formudata(dwarf_attr_integrate(die, attribute, &found), value) == 0;
}

static const char *die_string(Dwarf_Die *die, int attribute)
{
	Dwarf_Attribute found;

	return dwarf_formstring(dwarf_attr_integrate(die, attribute, &found));
}

Dwarf_Die die_origin(Dwarf_Die *die)
{
	Dwarf_Die origin = *die;

	for (int step = 0; step < DEEPEST_DIE; step++) {
		if (!die_reference(&origin, DW_AT_abstract_origin, &origin))
			break;
	}
	return origin;
}

/* Link-time optimization mixes languages in one unit; the origin is in a unit of its own. */
int die_language(Dwarf_Die *die)
{
	Dwarf_Die origin = die_origin(die);
	Dwarf_Die unit;

	return dwarf_diecu(&origin, &unit, NULL, NULL) ? dwarf_srclang(&unit) : -1;
}

const char *die_symbol(Dwarf_Die *die)
{
	const char *name = die_string(die, DW_AT_linkage_name);

	if (!name)
		name = die_string(die, DW_AT_MIPS_linkage_name);
	if (!name)
		name = dwarf_diename(die);
	return name ? name : "";
}

/* Moves `parent` to its child that is, or contains, `target`. */
static bool step_towards(struct debug_source *source, Dwarf_Die *parent, const Dwarf_Die *target)
{
	struct child_list *list = intern_entry(&source->children, &parent->addr, sizeof(void *));
	Dwarf_Die child;

	if (!list->entries.count) {
		FOR_EACH_CHILD (&child, parent)
			VECTOR_PUSH(&list->entries, {.start = (uintptr_t)child.addr});
	}
	const struct address_range *found =
		ranges_floor(RANGE_ITEMS(&list->entries), (uintptr_t)target->addr);

	if (!found)
		return false;
	*parent = (Dwarf_Die){
		.addr = (char *)parent->addr + (found->start - (uintptr_t)parent->addr),
		.cu = parent->cu,
	};
	return true;
}

bool die_scope(struct debug_source *source, Dwarf_Die *die, Dwarf_Die *scope)
{
	Dwarf_Die declaration = die_origin(die);
	Dwarf_Die at;
	bool found = false;

	die_reference(&declaration, DW_AT_specification, &declaration);
	if (!dwarf_diecu(&declaration, &at, NULL, NULL))
		return false;
	for (int depth = 0; depth < DEEPEST_DIE && step_towards(source, &at, &declaration);
	     depth++) {
		if (at.addr == declaration.addr)
			return found;
		if (dwarf_tag(&at) != DW_TAG_lexical_block) {
			*scope = at;
			found = true;
		}
	}
	return false;
}

static bool is_c(int language)
{
	enum {
		LANGUAGE_C17 = 0x2c
	};

	return language == DW_LANG_C89 || language == DW_LANG_C || language == DW_LANG_C99 ||
	       language == DW_LANG_C11 || language == LANGUAGE_C17;
}

/* One part of a qualified name, to be freed, or NULL. `whole` tells that it includes its scopes. */
static char *name_part(Dwarf_Die *die, const char *inner, bool *whole)
{
	const char *symbol = die_symbol(die);
	const char *name = dwarf_diename(die);
	Dwarf_Word line = 0;

	*whole = symbol_is_mangled(symbol) || symbol_outlining(symbol) != OUTLINED_NOT;
	if (*whole)
		return symbol_demangle(symbol);
	if (name && !starts_with(name, "<lambda"))
		return xstrdup(name);
	if (!inner || !starts_with(inner, "operator()"))
		return NULL;
	die_number(die, DW_AT_decl_line, &line);
	return line ? xasprintf("{lambda:%d}", (int)line) : xstrdup("{lambda}");
}

/* gcc gives no linkage name to what is local to a file, so the scopes must be put together. */
char *die_qualified_name(struct debug_source *source, Dwarf_Die *die)
{
	bool whole;
	char *name = name_part(die, NULL, &whole);
	Dwarf_Die scope = *die;

	if (!name || is_c(die_language(die)))
		return name;
	for (int depth = 0; !whole && depth < DEEPEST_DIE && die_scope(source, &scope, &scope);
	     depth++) {
		char *outer = name_part(&scope, name, &whole);
		char *inner = name;

		if (!outer)
			continue;
		name = xasprintf("%s::%s", outer, inner);
		free(outer);
		free(inner);
	}
	return name;
}

/* Removes . and .., so that a header has one name however it was included. */
static void normalize_path(char *path)
{
	char *first = path + (*path == '/');
	char *out = first;
	int removable = 0;

	for (const char *in = first; *in;) {
		size_t length = strcspn(in, "/");
		bool is_parent = starts_with(in, "../");
		bool is_empty = length == 0 || starts_with(in, "./");

		length += in[length] == '/';
		if (is_parent && removable > 0) {
			removable--;
			for (out--; out > first && out[-1] != '/';)
				out--;
		} else if (!is_empty) {
			removable += !is_parent;
			out = (char *)memmove(out, in, length) + length;
		}
		in += length;
	}
	*out = '\0';
}

static const char *full_path(struct debug_source *source, Dwarf_Die *unit, const char *spelled)
{
	if (!spelled)
		return NULL;
	const char **known = intern_entry(&source->spelled, &spelled, sizeof(spelled));

	if (*known)
		return *known;
	const char *directory = *spelled == '/' ? NULL : die_string(unit, DW_AT_comp_dir);
	/* libdw has already joined a relative directory to the files that are directly in it. */
	char *path = directory && *directory && !starts_with(spelled, directory)
			     ? xasprintf("%s/%s", directory, spelled)
			     : xstrdup(spelled);

	normalize_path(path);
	char **copy = intern_entry(&source->paths, path, strlen(path));

	if (*copy)
		free(path);
	else
		*copy = path;
	*known = *copy;
	return *copy;
}

/* dwarf_decl_file() takes file 0 to mean none, but in DWARF 5 it is clang's main source file. */
static struct source_line die_line(struct debug_source *source, Dwarf_Die *die, int file_attribute,
				   int line_attribute)
{
	struct source_line result = {0};
	Dwarf_Attribute file;
	Dwarf_Word number;
	Dwarf_Files *files;
	Dwarf_Half version;
	Dwarf_Die unit;

	if (dwarf_formudata(dwarf_attr_integrate(die, file_attribute, &file), &number) != 0 ||
	    !dwarf_cu_die(file.cu, &unit, &version, NULL, NULL, NULL, NULL, NULL) ||
	    (number == 0 && version < 5) || dwarf_getsrcfiles(&unit, &files, NULL) != 0)
		return result;
	result.file = full_path(source, &unit, dwarf_filesrc(files, number, NULL, NULL));
	if (die_number(die, line_attribute, &number) && number <= INT_MAX)
		result.line = (int)number;
	return result;
}

struct source_line die_definition(struct debug_source *source, Dwarf_Die *die)
{
	struct source_line line = die_line(source, die, DW_AT_decl_file, DW_AT_decl_line);
	Dwarf_Die scope;

	/* Lambdas and members that the compiler wrote are where their class is. */
	if (!line.file && die_scope(source, die, &scope))
		return die_line(source, &scope, DW_AT_decl_file, DW_AT_decl_line);
	return line;
}

struct source_line die_call_site(struct debug_source *source, Dwarf_Die *inlined)
{
	return die_line(source, inlined, DW_AT_call_file, DW_AT_call_line);
}

static struct source_line row_line(struct debug_source *source, Dwarf_Die *unit, Dwarf_Line *row)
{
	struct source_line result = {0};

	if (row && dwarf_lineno(row, &result.line) == 0)
		result.file = full_path(source, unit, dwarf_linesrc(row, NULL, NULL));
	if (result.line < 0)
		result.line = 0;
	return result;
}

struct source_line unit_line(struct debug_source *source, Dwarf_Die *unit, uint64_t address)
{
	return row_line(source, unit, dwarf_getsrc_die(unit, address));
}

static bool row_precedes(Dwarf_Line *row, uint64_t address)
{
	Dwarf_Addr start = 0;
	bool ends_sequence = false;

	dwarf_lineaddr(row, &start);
	dwarf_lineendsequence(row, &ends_sequence);
	return start < address || (start == address && ends_sequence);
}

static bool is_statement(Dwarf_Line *row)
{
	bool statement = false;

	dwarf_linebeginstatement(row, &statement);
	return statement;
}

/* Optimized code has several rows for one address, and libdw would give the last. */
/* flang's OpenMP bodies open with line 0, which means none. */
static struct source_line first_line_from(struct debug_source *source, Dwarf_Die *unit,
					  Dwarf_Lines *rows, size_t index)
{
	struct source_line place = {0};
	bool is_end = false;

	for (Dwarf_Line *row; !place.line && (row = dwarf_onesrcline(rows, index)) &&
			      dwarf_lineendsequence(row, &is_end) == 0 && !is_end;
	     index++)
		place = row_line(source, unit, row);
	return place;
}

struct source_line unit_opening_line(struct debug_source *source, Dwarf_Die *unit, uint64_t entry)
{
	Dwarf_Lines *rows;
	size_t low = 0;
	size_t high;

	if (dwarf_getsrclines(unit, &rows, &high) != 0)
		return (struct source_line){0};
	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (row_precedes(dwarf_onesrcline(rows, middle), entry))
			low = middle + 1;
		else
			high = middle;
	}
	/* The function before may have left an empty row here, after a tail call. */
	for (Dwarf_Line *row; (row = dwarf_onesrcline(rows, low)) && row_precedes(row, entry + 1);
	     low++) {
		if (is_statement(row))
			return first_line_from(source, unit, rows, low);
	}
	return unit_line(source, unit, entry);
}
