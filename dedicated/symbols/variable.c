/* Names an address in static storage: the variable, then its elements and members. */
#include "dedicated/symbols/binary_private.h"
#include "dedicated/symbols/mangling.h"
#include "dedicated/symbols/readable_name.h"
#include "dedicated/symbols/text.h"

#include <ctype.h>
#include <dwarf.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#define CRITICAL_PREFIX ".gomp_critical_user_"
#define MOST_DIMENSIONS 16

/* The way down from a variable to the object in it. */
struct descent {
	struct source_variable *variable;
	Dwarf_Die type;  /* of the part named so far */
	uint64_t offset; /* of the object in that part */
	uint64_t object_bytes;
	bool fortran;
};

static void append(char *text, size_t capacity, const char *more)
{
	size_t length = strlen(text);

	snprintf(text + length, capacity - length, "%s", more);
}

static void extend_names(struct source_variable *variable, const char *name, const char *instance)
{
	append(variable->name, sizeof(variable->name), name);
	append(variable->instance, sizeof(variable->instance), instance);
}

static bool type_of(Dwarf_Die *die, Dwarf_Die *type)
{
	Dwarf_Attribute attribute;

	return dwarf_formref_die(dwarf_attr_integrate(die, DW_AT_type, &attribute), type);
}

static uint64_t type_bytes(Dwarf_Die *type)
{
	Dwarf_Word bytes;

	return dwarf_aggregate_size(type, &bytes) == 0 ? bytes : 0;
}

/* Peels typedefs and qualifiers. False if it meets a library's lock, which is not to be opened. */
static bool open_type(Dwarf_Die *type)
{
	static const char *const opaque[] = {"pthread_", "omp_lock_t", "omp_nest_lock_t", "Mutex<",
					     "RwLock<",  "Condvar",    "Atomic",          NULL};

	for (int step = 0; step < DEEPEST_DIE; step++) {
		const char *name = dwarf_diename(type);
		int tag = dwarf_tag(type);

		if (name && starts_with_any(name, opaque) &&
		    (islower((unsigned char)*name) || die_language(type) == DW_LANG_Rust))
			return false;
		if (die_reference(type, DW_AT_signature, type))
			continue;
		if (tag != DW_TAG_typedef && tag != DW_TAG_const_type &&
		    tag != DW_TAG_volatile_type && tag != DW_TAG_atomic_type)
			return true;
		if (!type_of(type, type))
			return false;
	}
	return false;
}

struct dimension {
	int64_t first;
	uint64_t count; /* 0 if unknown */
	int64_t index;
};

static struct dimension read_dimension(Dwarf_Die *subrange, bool fortran)
{
	struct dimension dimension = {.first = fortran};
	Dwarf_Word bound;

	if (die_number(subrange, DW_AT_lower_bound, &bound))
		dimension.first = (int64_t)bound;
	if (die_number(subrange, DW_AT_count, &bound))
		dimension.count = bound;
	else if (die_number(subrange, DW_AT_upper_bound, &bound))
		dimension.count = bound - dimension.first + 1;
	return dimension;
}

static bool enter_element(struct descent *descent)
{
	struct dimension dimensions[MOST_DIMENSIONS];
	size_t rank = 0;
	Dwarf_Die element;
	Dwarf_Die child;
	uint64_t element_bytes = type_of(&descent->type, &element) ? type_bytes(&element) : 0;

	if (!element_bytes || element_bytes < descent->object_bytes)
		return false;
	FOR_EACH_CHILD (&child, &descent->type) {
		if (dwarf_tag(&child) == DW_TAG_subrange_type && rank < MOST_DIMENSIONS)
			dimensions[rank++] = read_dimension(&child, descent->fortran);
	}
	uint64_t rest = descent->offset / element_bytes;

	/* The last index varies fastest, except in Fortran. */
	for (size_t i = 0; i < rank; i++) {
		struct dimension *dimension = &dimensions[descent->fortran ? i : rank - 1 - i];
		uint64_t count = dimension->count ? dimension->count : UINT64_MAX;

		dimension->index = (int64_t)(rest % count + dimension->first);
		rest /= count;
	}
	for (size_t i = 0; i < rank; i++) {
		char index[32];

		snprintf(index, sizeof(index), "[%" PRId64 "]", dimensions[i].index);
		extend_names(descent->variable, "[]", index);
	}
	descent->offset %= element_bytes;
	descent->type = element;
	return true;
}

/* False if it is no member, is a bit-field, or has no fixed place. */
static bool member_start(Dwarf_Die *member, Dwarf_Word *start)
{
	int tag = dwarf_tag(member);
	Dwarf_Attribute place;

	*start = 0;
	if ((tag != DW_TAG_member && tag != DW_TAG_inheritance) ||
	    dwarf_hasattr(member, DW_AT_bit_size))
		return false;
	if (dwarf_attr(member, DW_AT_data_member_location, &place))
		return dwarf_formudata(&place, start) == 0;
	return !dwarf_hasattr(member, DW_AT_declaration);
}

/* The size of the member if it holds the object, or else 0. */
static uint64_t holding_bytes(const struct descent *descent, Dwarf_Die *member, uint64_t start)
{
	Dwarf_Die type;
	uint64_t bytes = type_of(member, &type) ? type_bytes(&type) : 0;

	if (descent->offset - start >= bytes ||
	    descent->object_bytes > bytes - (descent->offset - start))
		return 0;
	return bytes;
}

struct member {
	Dwarf_Die die;
	Dwarf_Word start;
};

/*
 * Of a union's members the smallest wins, as the others are padding; an empty base never does.
 * Sizes are dear, so the search goes backwards, and after a find looks only at the same start.
 */
static bool find_member(struct descent *descent, Dwarf_Die *found, uint64_t *start)
{
	VECTOR(struct member) members = {0};
	uint64_t best_bytes = UINT64_MAX;
	struct member child;

	FOR_EACH_CHILD (&child.die, &descent->type) {
		if (member_start(&child.die, &child.start) && child.start <= descent->offset)
			VECTOR_PUSH(&members, child);
	}
	for (size_t i = members.count; i-- > 0;) {
		struct member *member = &members.items[i];

		if (best_bytes < UINT64_MAX - 1 && member->start != *start)
			continue;
		uint64_t bytes = holding_bytes(descent, &member->die, member->start);

		if (bytes == 1 && dwarf_tag(&member->die) == DW_TAG_inheritance)
			bytes = UINT64_MAX - 1;
		if (bytes && bytes <= best_bytes) {
			best_bytes = bytes;
			*found = member->die;
			*start = member->start;
		}
	}
	free(members.items);
	return best_bytes != UINT64_MAX;
}

static bool enter_member(struct descent *descent)
{
	Dwarf_Die member;
	uint64_t start = 0;

	if (!find_member(descent, &member, &start))
		return false;
	const char *name = dwarf_diename(&member);

	/* std::array reads as the array that it wraps. */
	if (name && strcmp(name, "_M_elems") != 0 && strcmp(name, "__elems_") != 0) {
		/* A reserved name is the inside of a library's type, such as std::mutex. */
		if (name[0] == '_' && (name[1] == '_' || isupper((unsigned char)name[1])))
			return false;
		extend_names(descent->variable, ".", ".");
		extend_names(descent->variable, name, name);
	}
	descent->offset -= start;
	return type_of(&member, &descent->type);
}

static void descend(struct descent *descent)
{
	for (int depth = 0; depth < DEEPEST_DIE && open_type(&descent->type); depth++) {
		bool is_array = dwarf_tag(&descent->type) == DW_TAG_array_type;

		if (!is_array && !descent->offset &&
		    type_bytes(&descent->type) == descent->object_bytes)
			return;
		if (!(is_array ? enter_element(descent) : enter_member(descent)))
			return;
	}
}

static bool is_fortran(int language)
{
	return language == DW_LANG_Fortran77 || language == DW_LANG_Fortran90 ||
	       language == DW_LANG_Fortran95 || language == DW_LANG_Fortran03 ||
	       language == DW_LANG_Fortran08;
}

/* Frees `name`. */
static void start_names(struct source_variable *variable, char *name)
{
	char *readable = readable_name(name, 0);

	extend_names(variable, readable, readable);
	free(readable);
	free(name);
}

/* Returns the object's offset in the part that could be named. */
static uint64_t describe(struct binary *binary, const struct symbol *symbol, struct descent descent)
{
	Dwarf_Die die;
	bool described = debug_index_variable(binary->index, symbol, &die);
	char *name = described && !symbol_is_mangled(symbol->name)
			     ? die_qualified_name(&binary->source, &die)
			     : NULL;

	start_names(descent.variable, name ? name : symbol_demangle(symbol->name));
	if (!described)
		return descent.offset;
	struct source_line place = die_definition(&binary->source, &die);

	descent.variable->file = place.file;
	descent.variable->line = place.line;
	descent.fortran = is_fortran(die_language(&die));
	if (type_of(&die, &descent.type))
		descend(&descent);
	return descent.offset;
}

bool binary_variable(struct binary *binary, uint64_t address, size_t size,
		     struct source_variable *variable)
{
	binary_load(binary);
	const struct symbol *symbol = symbol_table_variable(&binary->symbols, address);

	if (!symbol)
		return false;
	*variable = (struct source_variable){.address = symbol->range.start};
	if (starts_with(symbol->name, CRITICAL_PREFIX)) {
		const char *name = symbol->name + strlen(CRITICAL_PREFIX);
		/* clang appends .var, and has a variable for the unnamed section too. */
		int length = (int)strcspn(name, ".@");

		start_names(variable,
			    length ? xasprintf("%.*s", length, name) : xstrdup("omp critical"));
		return true;
	}
	struct descent descent = {
		.variable = variable,
		.offset = address - symbol->range.start,
		.object_bytes = size,
	};
	uint64_t offset = describe(binary, symbol, descent);
	char suffix[32];

	if (offset) {
		snprintf(suffix, sizeof(suffix), "+0x%" PRIx64, offset);
		extend_names(variable, "", suffix);
	}
	return true;
}
