#include "dedicated/write/sharing.h"

#include "dedicated/sample/sharing.h"
#include "dedicated/sample/verdicts.h"
#include "dedicated/write/code.h"

#include <stdlib.h>
#include <string.h>

#define MOST_USES 64

/* Uses with equal keys are one entry. */
struct use_key {
	code_t variable;
	int32_t location;
	uint16_t offset, bytes, writes, memory;
	int32_t is_unseen;
};

struct use_sum {
	uint64_t samples;
	VECTOR(int32_t) threads;
};

/* The innermost in the program's own code, or else the innermost. */
static int32_t location_of(struct writer *writer, int32_t site)
{
	const struct sharing_site *key = intern_key(&writer->facts->sharing_sites, site);

	for (size_t depth = 0; depth < SHARING_SITE_DEPTH && key->stack[depth]; depth++) {
		int32_t location = site_at(writer, key->stack[depth]);

		if (is_own_code(writer, location))
			return location;
	}
	return site_at(writer, key->stack[0]);
}

static void add_use(struct writer *writer, struct intern *sums, const struct sharing_use *use,
		    uint64_t samples)
{
	struct use_key key = {
		use->variable, location_of(writer, use->site), use->offset, use->bytes, use->writes,
		use->memory,   use->thread == UNSEEN_WRITER};
	struct use_sum *sum = intern_entry(sums, &key, sizeof(key));

	sum->samples += samples;
	if (use->thread == UNSEEN_WRITER)
		return;
	for (size_t i = 0; i < sum->threads.count; i++) {
		if (sum->threads.items[i] == use->thread)
			return;
	}
	VECTOR_PUSH(&sum->threads, use->thread);
}

static json_t *use_json(struct writer *writer, const struct use_key *key, const struct use_sum *sum)
{
	static const char *const memories[] = {"heap", "stack", "static"};
	struct source_variable variable;

	if (!key->variable || !binary_variable(binary_of(writer, key->variable),
					       CODE_ADDRESS(key->variable), key->bytes, &variable))
		variable = (struct source_variable){0};
	return json_pack("{s:s,s:o,s:o,s:i,s:i,s:i,s:i,s:i,s:b,s:I,s:o}", "memory",
			 memories[key->memory], "variable", json_text(variable.name), "instance",
			 json_text(variable.instance), "file", file_id(writer, variable.file),
			 "line", variable.line, "location", key->location, "offset", key->offset,
			 "bytes", key->bytes, "writes", key->writes, "samples",
			 (json_int_t)sum->samples, "threads",
			 json_ids(sum->threads.items, sum->threads.count));
}

static int compare_uses(const void *left, const void *right, void *sums)
{
	const struct use_sum *one = intern_value(sums, *(const int32_t *)left);
	const struct use_sum *other = intern_value(sums, *(const int32_t *)right);
	int is_unseen = !one->threads.count - !other->threads.count;
	int writes = ((const struct use_key *)intern_key(sums, *(const int32_t *)right))->writes -
		     ((const struct use_key *)intern_key(sums, *(const int32_t *)left))->writes;

	return writes ?: is_unseen ?: (one->samples < other->samples) - (one->samples > other->samples);
}

/* Writes first, then those that were sampled, and among those the most. Frees the sums. */
static json_t *uses_json(struct writer *writer, struct intern *sums)
{
	int32_t *order = xcalloc(sums->count, sizeof(*order));
	json_t *uses = json_array();

	for (uint32_t i = 0; i < sums->count; i++)
		order[i] = (int32_t)i;
	qsort_r(order, sums->count, sizeof(*order), compare_uses, sums);
	for (uint32_t i = 0; i < sums->count; i++) {
		struct use_sum *sum = intern_value(sums, order[i]);

		if (i < MOST_USES)
			json_array_append_new(uses,
					      use_json(writer, intern_key(sums, order[i]), sum));
		free(sum->threads.items);
	}
	free(order);
	intern_clear(sums);
	return uses;
}

/* The variable that is written most, or else the function. */
static json_t *name_json(struct writer *writer, const json_t *uses)
{
	const json_t *first = json_array_get(uses, 0);
	json_t *variable = json_object_get(first, "variable");

	if (json_string_length(variable))
		return json_incref(variable);

	int32_t location = (int32_t)json_integer_value(json_object_get(first, "location"));
	char *name = xasprintf("%s data in %s", json_string_value(json_object_get(first, "memory")),
			       source_at(writer, location)->name);
	json_t *text = json_text(name);

	free(name);
	return text;
}

static json_t *waste_json(struct writer *writer, int32_t first, struct sharing_verdict verdict)
{
	const struct facts *facts = writer->facts;
	struct intern sums = INTERN_WITH(struct use_sum);

	for (int32_t i = 0; i < (int32_t)facts->sharing_uses.count; i++) {
		const struct sharing_use *use = intern_key(&facts->sharing_uses, i);

		if (sharing_first_partner(facts, use->site) == first)
			add_use(writer, &sums, use,
				*(uint64_t *)intern_value(&facts->sharing_uses, i));
	}
	json_t *uses = uses_json(writer, &sums);

	return json_pack("{s:i,s:i,s:b,s:b,s:o,s:o}", "kind", verdict.kind, "work_percent",
			 (int)(100 * (1 - verdict.share)), "rough", verdict.is_rough, "interleaved",
			 verdict.is_interleaved, "name", name_json(writer, uses), "uses", uses);
}

int32_t *write_sharing(struct writer *writer)
{
	const struct facts *facts = writer->facts;
	struct sharing_verdict *verdicts = sharing_judge(facts);
	int32_t *wastes = xcalloc(facts->sharing_sites.count, sizeof(*wastes));
	int32_t written = 0;

	write_array_begin(writer, "wastes");
	for (int32_t site = 0; site < (int32_t)facts->sharing_sites.count; site++) {
		int32_t first = sharing_first_partner(facts, site);

		wastes[site] = first < site ? wastes[first] : -1;
		if (first < site || verdicts[site].kind == NOT_SHARED)
			continue;
		write_element(writer, (size_t)written, waste_json(writer, site, verdicts[site]));
		wastes[site] = written++;
	}
	write_array_end(writer);
	free(verdicts);
	return wastes;
}
