#include "dedicated/symbols/function_table.h"

#include "dedicated/symbols/text.h"

#include <stdlib.h>

void function_table_init(struct function_table *table)
{
	table->by_key = INTERN_WITH(struct function *);
	table->by_die = INTERN_WITH(struct function *);
}

void function_table_free(struct function_table *table)
{
	for (int32_t id = 0; id < (int32_t)table->by_key.count; id++) {
		struct function *function = *(struct function **)intern_value(&table->by_key, id);

		free(function->plain_name);
		free(function->own_file);
		free(function->outlined_names[0]);
		free(function->outlined_names[1]);
		free(function);
	}
	intern_clear(&table->by_key);
	intern_clear(&table->by_die);
}

struct function *function_table_get(struct function_table *table, struct function_key key)
{
	size_t name_bytes = key.name ? strlen(key.name) : 0;
	struct flat_key {
		const void *place;
		uint64_t number;
		char name[];
	} *flat = xcalloc(1, sizeof(*flat) + name_bytes);

	flat->place = key.place;
	flat->number = key.number;
	if (name_bytes)
		memcpy(flat->name, key.name, name_bytes);
	struct function **function = intern_entry(&table->by_key, flat, sizeof(*flat) + name_bytes);

	free(flat);
	if (!*function)
		*function = xcalloc(1, sizeof(**function));
	return *function;
}

void function_define(struct function *function, char *name, enum function_role role)
{
	function->plain_name = name;
	function->source.name = name;
	function->source.role = role;
}

void function_set_outlined(struct function *function, enum function_role role)
{
	struct source_function *source = &function->source;
	const char *construct = role == ROLE_OMP_TASK ? "task" : "parallel";
	char **name = &function->outlined_names[role == ROLE_OMP_TASK];

	if (!*name && source->file && source->line)
		*name = xasprintf("%s: omp %s (%s:%d)", function->plain_name, construct,
				  file_name_of(source->file), source->line);
	if (!*name)
		*name = xasprintf("%s: omp %s", function->plain_name, construct);
	source->name = *name;
	source->role = role;
}
