#include "dedicated/symbols/debug_index.h"

#include "dedicated/symbols/text.h"

#include <dwarf.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/param.h>

#define MAX_READERS 8
#define LEAST_UNITS_PER_READER 8

/* Nearly everything is found outside functions and types, which are most of a unit's bytes. */
enum coverage {
	COVERS_NOTHING,
	COVERS_TOP_LEVEL,
	COVERS_NESTED,
};

struct function_range {
	struct address_range range;
	void *die;
};

struct unit {
	Dwarf_Die die; /* the skeleton, if the rest is in a .dwo file */
	struct debug_index *index;
	enum coverage function_coverage;
	enum coverage variable_coverage;
	bool is_expected;
	VECTOR(struct function_range) functions;
};

struct unit_range {
	struct address_range range;
	size_t unit;
};

/* A handle of libdw's is for one thread at a time. The units that a reader takes stay with its. */
struct reader {
	struct debug_index *index;
	Dwarf *dwarf;
	pthread_t thread;
};

struct debug_index {
	const struct elf_file *file;
	Dwarf *dwarf;
	struct reader helpers[MAX_READERS - 1];
	size_t expected_count;
	size_t next_unit;               /* for a reader to take */
	pthread_mutex_t variables_lock; /* among readers */
	VECTOR(struct unit) units;
	VECTOR(struct unit_range) ranges;
	struct intern variables; /* address to Dwarf_Die */
};

/* Skips code that the linker discarded, which keeps its entries, at address 0 or thereabouts. */
static bool next_range(const struct debug_index *index, Dwarf_Die *die, ptrdiff_t *position,
		       Dwarf_Addr *base, struct address_range *range)
{
	while ((*position = dwarf_ranges(die, *position, base, &range->start, &range->end)) > 0) {
		if (range->start > 1 && range->start < range->end &&
		    elf_file_is_code(index->file, range->start))
			return true;
	}
	return false;
}

/* The units' own ranges stand in for .debug_aranges, which clang does not write. */
static void add_unit(struct debug_index *index, Dwarf_Die *die)
{
	struct unit_range range = {.unit = index->units.count};
	Dwarf_Addr base;

	VECTOR_PUSH(&index->units, (struct unit){.die = *die, .index = index});
	for (ptrdiff_t position = 0; next_range(index, die, &position, &base, &range.range);)
		VECTOR_PUSH(&index->ranges, range);
}

struct debug_index *debug_index_open(const struct elf_file *file, const struct elf_file *debug)
{
	Dwarf *dwarf =
		elf_file_has_dwarf(debug) ? dwarf_begin_elf(debug->elf, DWARF_C_READ, NULL) : NULL;

	if (!dwarf)
		return NULL;
	struct debug_index *index = xcalloc(1, sizeof(*index));
	Dwarf_Die die;
	uint8_t type;

	index->file = file;
	index->dwarf = dwarf;
	pthread_mutex_init(&index->variables_lock, NULL);
	index->variables = INTERN_WITH(Dwarf_Die);
	for (Dwarf_CU *cu = NULL; dwarf_get_units(dwarf, cu, &cu, NULL, &type, &die, NULL) == 0;) {
		if (type == DW_UT_compile || type == DW_UT_skeleton)
			add_unit(index, &die);
	}
	ranges_sort(RANGE_ITEMS(&index->ranges));
	return index;
}

void debug_index_close(struct debug_index *index)
{
	if (!index)
		return;
	for (size_t i = 0; i < index->units.count; i++)
		free(index->units.items[i].functions.items);
	free(index->units.items);
	free(index->ranges.items);
	intern_clear(&index->variables);
	for (size_t i = 0; i < ARRAY_LENGTH(index->helpers); i++)
		dwarf_end(index->helpers[i].dwarf);
	dwarf_end(index->dwarf);
	free(index);
}

static bool may_hold_definitions(int tag, bool nested)
{
	switch (tag) {
	case DW_TAG_namespace:
	case DW_TAG_module:
		return true;
	case DW_TAG_subprogram:
	case DW_TAG_lexical_block:
	case DW_TAG_common_block:
	case DW_TAG_class_type:
	case DW_TAG_structure_type:
	case DW_TAG_union_type:
	case DW_TAG_enumeration_type:
		return nested;
	default:
		return false;
	}
}

void die_walk(Dwarf_Die *scope, bool nested, void (*visit)(Dwarf_Die *, void *), void *context)
{
	Dwarf_Die path[DEEPEST_DIE];
	int depth = dwarf_child(scope, &path[0]) == 0 ? 0 : -1;

	while (depth >= 0) {
		int tag = dwarf_tag(&path[depth]);

		if (tag == DW_TAG_subprogram || tag == DW_TAG_variable)
			visit(&path[depth], context);
		if (depth + 1 < DEEPEST_DIE && may_hold_definitions(tag, nested) &&
		    dwarf_child(&path[depth], &path[depth + 1]) == 0) {
			depth++;
			continue;
		}
		while (depth >= 0 && dwarf_siblingof(&path[depth], &path[depth]) != 0)
			depth--;
	}
}

/* The entry whose children describe the unit. This opens its .dwo file, if it has one. */
static Dwarf_Die unit_contents(const struct unit *unit)
{
	Dwarf_Die split = {0};

	dwarf_cu_info(unit->die.cu, NULL, NULL, NULL, &split, NULL, NULL, NULL);
	return split.addr ? split : unit->die;
}

static void add_function(Dwarf_Die *die, struct unit *unit)
{
	struct function_range function = {.die = die->addr};
	Dwarf_Addr base;

	if (!dwarf_hasattr(die, DW_AT_low_pc) && !dwarf_hasattr(die, DW_AT_ranges))
		return;
	for (ptrdiff_t position = 0;
	     next_range(unit->index, die, &position, &base, &function.range);)
		VECTOR_PUSH(&unit->functions, function);
}

static bool static_address(Dwarf_Die *die, uint64_t *address)
{
	Dwarf_Attribute location;
	Dwarf_Attribute indexed;
	Dwarf_Block block;
	Dwarf_Op *ops;
	size_t count;

	/* libdw keeps every expression that it decodes, so look at the first byte before asking. */
	if (!dwarf_attr(die, DW_AT_location, &location) ||
	    dwarf_formblock(&location, &block) != 0 || !block.length)
		return false;
	uint8_t first = block.data[0];

	if (first != DW_OP_addr && first != DW_OP_addrx && first != DW_OP_GNU_addr_index)
		return false;
	if (dwarf_getlocation(&location, &ops, &count) != 0 || count != 1)
		return false;
	*address = ops->number;
	return first == DW_OP_addr || (dwarf_getlocation_attr(&location, ops, &indexed) == 0 &&
				       dwarf_formaddr(&indexed, address) == 0);
}

static void add_variable(Dwarf_Die *die, void *context)
{
	struct debug_index *index = context;
	uint64_t address;

	if (!dwarf_hasattr(die, DW_AT_location) || !static_address(die, &address))
		return;
	pthread_mutex_lock(&index->variables_lock);
	*(Dwarf_Die *)intern_entry(&index->variables, &address, sizeof(address)) = *die;
	pthread_mutex_unlock(&index->variables_lock);
}

static void add_definition(Dwarf_Die *die, void *context)
{
	struct unit *unit = context;

	if (dwarf_tag(die) == DW_TAG_subprogram)
		add_function(die, unit);
	else
		add_variable(die, unit->index);
}

/* Stepping through a unit is most of the cost, so its variables are noted along with functions. */
static void read_unit(struct unit *unit, enum coverage coverage)
{
	Dwarf_Die contents = unit_contents(unit);

	unit->function_coverage = coverage;
	if (unit->variable_coverage < coverage)
		unit->variable_coverage = coverage;
	unit->functions.count = 0;
	die_walk(&contents, coverage == COVERS_NESTED, add_definition, unit);
	ranges_sort(RANGE_ITEMS(&unit->functions));
}

static struct unit *unit_at(struct debug_index *index, uint64_t address)
{
	struct unit_range *range = index ? ranges_find(RANGE_ITEMS(&index->ranges), address) : NULL;

	return range ? &index->units.items[range->unit] : NULL;
}

void debug_index_expect(struct debug_index *index, uint64_t address)
{
	struct unit *unit = unit_at(index, address);

	if (unit && !unit->is_expected && !unit->function_coverage && !unit->variable_coverage) {
		unit->is_expected = true;
		index->expected_count++;
	}
}

static void *read_expected_units(void *argument)
{
	const struct reader *reader = argument;
	struct debug_index *index = reader->index;

	/* Relaxed: it only hands out units. */
	for (size_t i; (i = __atomic_fetch_add(&index->next_unit, 1, __ATOMIC_RELAXED)) <
		       index->units.count;) {
		struct unit *unit = &index->units.items[i];
		Dwarf_Die own;

		if (!unit->is_expected ||
		    !dwarf_offdie(reader->dwarf, dwarf_dieoffset(&unit->die), &own))
			continue;
		unit->die = own;
		unit->is_expected = false;
		read_unit(unit, COVERS_TOP_LEVEL);
		dwarf_getsrclines(&unit->die, &(Dwarf_Lines *){0}, &(size_t){0});
	}
	return NULL;
}

void debug_index_read_ahead(struct debug_index *index, size_t threads)
{
	size_t started = 0;

	if (!index)
		return;
	threads = MIN(MIN(threads, MAX_READERS), index->expected_count / LEAST_UNITS_PER_READER);
	index->next_unit = index->expected_count = 0;
	/* Opening reads the file's sections, which libelf allows to one thread. */
	for (; started + 1 < threads; started++) {
		struct reader *helper = &index->helpers[started];

		helper->index = index;
		if (!helper->dwarf)
			helper->dwarf =
				dwarf_begin_elf(dwarf_getelf(index->dwarf), DWARF_C_READ, NULL);
		if (!helper->dwarf ||
		    pthread_create(&helper->thread, NULL, read_expected_units, helper) != 0)
			break;
	}
	if (started)
		read_expected_units(&(struct reader){.index = index, .dwarf = index->dwarf});
	while (started > 0)
		pthread_join(index->helpers[--started].thread, NULL);
}

bool debug_index_unit(struct debug_index *index, uint64_t address, Dwarf_Die *unit)
{
	const struct unit *found = unit_at(index, address);

	if (found)
		*unit = found->die;
	return found;
}

bool debug_index_function(struct debug_index *index, uint64_t address, Dwarf_Die *function)
{
	struct unit *unit = unit_at(index, address);

	if (!unit)
		return false;
	Dwarf_Die contents = unit_contents(unit);
	const struct function_range *found;

	while (!(found = ranges_find(RANGE_ITEMS(&unit->functions), address))) {
		if (unit->function_coverage == COVERS_NESTED)
			return false;
		read_unit(unit, unit->function_coverage + 1);
	}
	*function = (Dwarf_Die){.addr = found->die, .cu = contents.cu};
	return true;
}

static bool is_compiled_from(struct unit *unit, const char *source)
{
	const char *name = dwarf_diename(&unit->die);

	return name && strcmp(file_name_of(name), file_name_of(source)) == 0;
}

/* Reads units, only those of `source` unless it is NULL, until the variable turns up. */
static int32_t search_units(struct debug_index *index, uint64_t address, const char *source,
			    enum coverage coverage)
{
	int32_t id = intern_find(&index->variables, &address, sizeof(address));

	for (size_t i = 0; id < 0 && i < index->units.count; i++) {
		struct unit *unit = &index->units.items[i];

		if (unit->variable_coverage >= coverage ||
		    (source && !is_compiled_from(unit, source)))
			continue;
		Dwarf_Die contents = unit_contents(unit);

		unit->variable_coverage = coverage;
		/* A variable that is local to a file is used by that file's functions. */
		if (source)
			read_unit(unit, coverage);
		else
			die_walk(&contents, coverage == COVERS_NESTED, add_variable, index);
		id = intern_find(&index->variables, &address, sizeof(address));
	}
	return id;
}

bool debug_index_variable(struct debug_index *index, const struct symbol *symbol,
			  Dwarf_Die *variable)
{
	bool in_function = strchr(symbol->name, '.') || starts_with(symbol->name, "_ZZ");
	enum coverage coverage = in_function ? COVERS_NESTED : COVERS_TOP_LEVEL;
	uint64_t address = symbol->range.start;
	int32_t id = -1;

	if (index && symbol->source)
		id = search_units(index, address, symbol->source, coverage);
	if (index && id < 0)
		id = search_units(index, address, NULL, coverage);
	if (id >= 0)
		*variable = *(Dwarf_Die *)intern_value(&index->variables, id);
	return id >= 0;
}
