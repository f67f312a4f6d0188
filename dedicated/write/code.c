#include "dedicated/write/code.h"

#include <stdlib.h>
#include <string.h>

#define MAX_INLINE_DEPTH 48

static int32_t function_id(struct writer *writer, const struct source_function *source,
			   int32_t module)
{
	uint64_t key = (uint64_t)source;
	bool added;
	int32_t id = intern_add(&writer->functions, &key, sizeof(key), &added);

	if (added)
		*(struct function_row *)intern_value(&writer->functions, id) =
			(struct function_row){source,
					      module < 0 ? -1
							 : intern_add(&writer->modules, &module,
								      sizeof(module), NULL),
					      false, NULL};
	return id;
}

int32_t file_id(struct writer *writer, const char *path)
{
	return path ? intern_string(&writer->files, path) : -1;
}

static void note_if_hidden(struct writer *writer, int32_t function, code_t code)
{
	struct function_row *row = intern_value(&writer->functions, function);
	struct binary *binary = binary_of(writer, code);

	if (binary_gprof_drops(binary, CODE_ADDRESS(code)))
		row->hidden_in = binary;
}

int32_t function_at(struct writer *writer, code_t code)
{
	int32_t function =
		function_id(writer, binary_function(binary_of(writer, code), CODE_ADDRESS(code)),
			    CODE_MODULE(code));

	note_if_hidden(writer, function, code);
	return function;
}

static int32_t location_id(struct writer *writer, struct location_row row)
{
	return intern_add(&writer->locations, &row, sizeof(row), NULL);
}

int32_t function_location(struct writer *writer, int32_t function)
{
	const struct source_function *source = source_of(writer, function);

	return location_id(writer, (struct location_row){source->address, function,
							 file_id(writer, source->file), 0, false});
}

int32_t invented_location(struct writer *writer, const struct source_function *source)
{
	return function_location(writer, function_id(writer, source, -1));
}

struct chain chain_at(struct writer *writer, code_t code)
{
	bool added;
	struct chain *chain = intern_value(
		&writer->chains, intern_add(&writer->chains, &code, sizeof(code), &added));
	struct source_frame frames[MAX_INLINE_DEPTH];

	if (!added || !code)
		return *chain;
	chain->first = writer->chain_items.count;
	chain->count = binary_frames(binary_of(writer, code), CODE_ADDRESS(code), frames,
				     MAX_INLINE_DEPTH);
	for (size_t i = chain->count; i-- > 0;) {
		const struct source_frame *frame = &frames[i];
		struct location_row row = {
			CODE_ADDRESS(code), function_id(writer, frame->function, CODE_MODULE(code)),
			file_id(writer, frame->file), frame->line, frame->inlined};
		/* One instruction stands for all of a line, which keeps the tree of stacks small.
		 */
		struct location_row line = row;

		line.address = row.line ? 0 : row.address;

		int32_t *known = intern_entry(&writer->lines, &line, sizeof(line));

		if (!*known) {
			*known = location_id(writer, row) + 1;
			if (!row.inlined)
				note_if_hidden(writer, row.function, code);
		}
		VECTOR_PUSH(&writer->chain_items, *known - 1);
	}
	return *chain;
}

int32_t site_at(struct writer *writer, code_t code)
{
	struct chain chain = chain_at(writer, code);

	for (uint32_t i = chain.count; i-- > 0;) {
		if (is_own_code(writer, writer->chain_items.items[chain.first + i]))
			return writer->chain_items.items[chain.first + i];
	}
	return chain.count ? writer->chain_items.items[chain.first + chain.count - 1] : -1;
}

static void expect(struct writer *writer, code_t code)
{
	if (code)
		binary_expect(binary_of(writer, code), CODE_ADDRESS(code));
}

void code_read_ahead(struct writer *writer, size_t threads)
{
	const struct facts *facts = writer->facts;

	for (int32_t id = 0; id < (int32_t)call_tree_count(facts->nodes); id++)
		expect(writer, node_at(facts, id)->code);
	for (int32_t id = 0; id < (int32_t)facts->counters.count; id++) {
		const struct counter_key *key = intern_key(&facts->counters, id);

		if (key->type == ROW_ARC || key->type == ROW_ACQUIRE)
			expect(writer, key->key);
	}
	for (int32_t id = 0; id < (int32_t)facts->modules.count; id++)
		binary_read_ahead(module_at(facts, id)->binary, threads);
}

static json_t *name_json(const char *name, uint32_t longest)
{
	if (!longest || strlen(name) <= longest)
		return json_text(name);

	char *cut = xasprintf("%.*s...", (int)longest, name);
	json_t *text = json_text(cut);

	free(cut);
	return text;
}

static json_t *function_json(struct writer *writer, const struct function_row *row)
{
	static const char *const roles[] = {
		[ROLE_PROGRAM] = "program",   [ROLE_SYSTEM] = "system",
		[ROLE_QPROF] = "qprof",       [ROLE_OMP_REGION] = "omp_region",
		[ROLE_OMP_TASK] = "omp_task",
	};
	const struct source_function *source = row->source;
	json_t *gprof_address =
		row->hidden_in
			? json_integer((json_int_t)binary_gprof_address(row->hidden_in, source))
			: NULL;

	return json_pack("{s:o,s:i,s:i,s:i,s:I,s:s,s:o*,s:o*}", "name",
			 name_json(source->name, writer->facts->longest_name), "module",
			 row->module, "file", file_id(writer, source->file), "line", source->line,
			 "address", (json_int_t)source->address, "role", roles[source->role],
			 "gprof_address", gprof_address, "counted_by_pg",
			 row->is_counted_by_pg ? json_true() : NULL);
}

static json_t *module_json(const struct module *module)
{
	return json_pack("{s:o,s:s,s:b,s:b}", "path", json_text(module->path), "build_id",
			 module->build_id, "symbols", binary_has_symbols(module->binary), "lines",
			 binary_has_lines(module->binary));
}

void write_code_tables(struct writer *writer)
{
	write_array_begin(writer, "locations");
	for (int32_t i = 0; i < (int32_t)writer->locations.count; i++) {
		const struct location_row *row = location_at(writer, i);

		write_element(
			writer, i,
			JSON_ROW(row->function, row->file, row->line, row->address, row->inlined));
	}
	write_array_end(writer);
	write_array_begin(writer, "functions");
	for (int32_t i = 0; i < (int32_t)writer->functions.count; i++)
		write_element(writer, i,
			      function_json(writer, intern_value(&writer->functions, i)));
	write_array_end(writer);
	write_array_begin(writer, "modules");
	for (int32_t i = 0; i < (int32_t)writer->modules.count; i++) {
		int32_t module = *(const int32_t *)intern_key(&writer->modules, i);

		write_element(writer, i, module_json(module_at(writer->facts, module)));
	}
	write_array_end(writer);
	write_array_begin(writer, "files");
	for (int32_t i = 0; i < (int32_t)writer->files.count; i++)
		write_element(writer, i, json_text(intern_key(&writer->files, i)));
	write_array_end(writer);
}
