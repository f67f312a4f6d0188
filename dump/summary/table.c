#include "dump/summary/summary.h"

#include <stdlib.h>

const struct summary_table *const summary_tables[] = {
	&ledger_table,  &stages_table,  &functions_table,  &objects_table,
	&regions_table, &io_table,      &processes_table,  &groups_table,
	&threads_table, &modules_table, &priorities_table, &ceilings_table,
	NULL,
};

void put_fields(json_t *entry, const struct summary_column *columns, const void *row)
{
	FOR_EACH_COLUMN (column, columns) {
		if (!column->field)
			continue;
		double value = *(const double *)((const char *)row + column->field - 1);

		put(entry, column->key,
		    column->unit == UNIT_TIME    ? summary_seconds(value)
		    : column->unit == UNIT_COUNT ? summary_count(value)
						 : summary_number(value));
	}
}

static struct sort_values read_row(const void *item, const void *context)
{
	const json_t *row = *(json_t *const *)item;
	const struct summary_column *column = context;
	struct sort_values values = {.name = text_at(row, "name")};

	values.figures[column->sort] = number_at(row, column->key);
	return values;
}

static void sort_by(json_t *rows, const struct summary_column *column)
{
	VECTOR(json_t *) sorted = {0};
	size_t index;
	json_t *row;

	json_array_foreach (rows, index, row)
		VECTOR_PUSH(&sorted, json_incref(row));
	sort_rows(sorted.items, sorted.count, sizeof(json_t *), column->sort, read_row, column);
	json_array_clear(rows);
	FOR_EACH (each, &sorted)
		json_array_append_new(rows, *each);
	free(sorted.items);
}

json_t *summary_rows(json_t *summary, const struct summary_table *table,
		     const struct inquiry *inquiry)
{
	json_t *rows = json_object_get(summary, table->key);

	if (rows)
		return rows;
	rows = table->build(inquiry);
	FOR_EACH_COLUMN (column, table->columns)
		if (column->sort != SORT_DEFAULT && column->sort == inquiry->options->sort)
			sort_by(rows, column);
	put(summary, table->key, rows);
	return rows;
}

static json_t *describe_column(const struct summary_column *column)
{
#define UNIT_ROW(enumerator, name) name,
	static const char *const units[] = {UNITS(UNIT_ROW)};
#undef UNIT_ROW

	return json_pack("{ss ss ss ss ss* ss* sb}", "key", column->key, "unit",
			 units[column->unit], "title", column->title, "meaning",
			 column->meaning ?: "", "whole", column->whole, "unless", column->unless,
			 "optional", column->optional);
}

json_t *summary_describe_tables(void)
{
	json_t *tables = json_array();

	for (const struct summary_table *const *table = summary_tables; *table; table++) {
		json_t *columns = json_array();

		FOR_EACH_COLUMN (column, (*table)->columns)
			if (column->title)
				json_array_append_new(columns, describe_column(column));
		json_array_append_new(tables, json_pack("{ss ss so}", "key", (*table)->key, "title",
							(*table)->title, "columns", columns));
	}
	return tables;
}
