#include "dedicated/sample/facts.h"

#include "dedicated/symbols/binary.h"
#include "dedicated/symbols/unwind.h"

#include <stdlib.h>
#include <string.h>

/* Each takes up to four of the 65,530 mappings that a process usually may have. */
#define MAX_MODULES 12288
#define MAX_COUNTERS (1U << 19)
#define MAX_TRIGGERS 4096

void facts_init(struct facts *facts)
{
	*facts = (struct facts){
		.modules = INTERN_WITH(struct module),
		.nodes = call_tree_new(),
		.bodies = INTERN_WITH(bool),
		.polls = INTERN_WITH(int32_t),
		.sharing_sites = INTERN_WITH(struct sharing_evidence),
		.sharing_uses = INTERN_WITH(uint64_t),
		.counters = INTERN_WITH(struct counter_value),
	};
	intern_string(&facts->stages, "");
}

void facts_copy(struct facts *copy, const struct facts *facts)
{
	*copy = *facts;
	copy->nodes = call_tree_copy(facts->nodes);
#define COPY_TABLE(name) intern_copy(&copy->name, &facts->name);
#define COPY_VECTOR(name, type) VECTOR_COPY(&copy->name, &facts->name);
	FACT_TABLES(COPY_TABLE)
	FACT_VECTORS(COPY_VECTOR)
	copy->readings = (struct intern){0};
	series_copy(&copy->series, &facts->series);
}

void facts_free(struct facts *facts)
{
#define FREE_TABLE(name) intern_clear(&facts->name);
#define FREE_VECTOR(name, type) free(facts->name.items);
	FACT_TABLES(FREE_TABLE)
	FACT_VECTORS(FREE_VECTOR)
	intern_clear(&facts->readings);
	call_tree_free(facts->nodes);
	facts->nodes = NULL;
	series_free(&facts->series);
}

int32_t facts_module(struct facts *facts, const char *path, const char *build_id)
{
	return facts_module_via(facts, path, path, build_id);
}

int32_t facts_module_via(struct facts *facts, const char *path, const char *route,
			 const char *build_id)
{
	char *key = xasprintf("%s %s", build_id, path);

	if (facts->modules.count >= MAX_MODULES &&
	    intern_find(&facts->modules, key, strlen(key) + 1) < 0) {
		facts->losses[LOST_MODULES]++;
		path = route = build_id = "";
		key[0] = '\0';
	}

	int32_t id = intern_string(&facts->modules, key);
	struct module *module = module_at(facts, id);

	free(key);
	if (module->binary)
		return id;
	*module = (struct module){binary_open(route, build_id), unwind_table_open(route, build_id),
				  xstrdup(path), xstrdup(build_id)};
	if (strcmp(path, route) != 0) {
		binary_rename(module->binary, path);
		unwind_table_rename(module->unwind, path);
	}
	return id;
}

struct bearings facts_bearings(const struct facts *facts, code_t code)
{
	return code ? landmarks_bearings(module_at(facts, CODE_MODULE(code))->unwind,
					 CODE_ADDRESS(code))
		    : (struct bearings){0};
}

const char *warning_message(enum sampler_warning warning)
{
#define MESSAGE(enumerator, code, message) message,
	static const char *const messages[] = {SAMPLER_WARNINGS(MESSAGE)};

	return messages[warning];
}

int32_t facts_node(struct facts *facts, int32_t parent, enum node_kind kind, code_t code)
{
	int32_t id = call_tree_add(facts->nodes, (struct node){parent, kind, code});

	if (id >= 0)
		return id;
	facts->losses[LOST_STACKS]++;
	return parent;
}

/* Detail gives way first, so that the totals of functions and objects still find room. */
static bool has_room(const struct intern *counters, const struct counter_key *key)
{
	uint32_t limit = MAX_COUNTERS;

	if (key->type == ROW_INSTANCE || key->type == ROW_HELD_INSTANCE)
		limit = MAX_COUNTERS / 4;
	else if (key->type == ROW_ARC)
		limit = key->caller ? MAX_COUNTERS / 8 * 5 : MAX_COUNTERS / 16 * 15;
	return counters->count < limit || intern_find(counters, key, sizeof(*key)) >= 0;
}

void facts_count(struct facts *facts, struct intern *counters, const struct counter_key *key,
		 struct counter_value value)
{
	struct counter_key kept = *key;

	/* Each of thousands of processes has its own locks, and only the most held one matters. */
	if (kept.type == ROW_HELD_INSTANCE && counters->count > MAX_COUNTERS / 16 &&
	    labs(value.total) < (int64_t)NS_PER_MS &&
	    intern_find(counters, &kept, sizeof(kept)) < 0)
		return;
	if (kept.type == ROW_ARC && kept.caller && !has_room(counters, &kept)) {
		facts->losses[LOST_CALLERS]++;
		kept.caller = 0;
	}
	if (!has_room(counters, &kept)) {
		facts->losses[LOST_COUNTERS]++;
		return;
	}

	struct counter_value *sum = intern_entry(counters, &kept, sizeof(kept));

	/* Unsigned, so that nonsense from a damaged region wraps around. */
	sum->count = (int64_t)((uint64_t)sum->count + value.count);
	if (key->type != ROW_LONGEST)
		sum->total = (int64_t)((uint64_t)sum->total + value.total);
	else if (value.total > sum->total)
		sum->total = value.total;
}

void facts_add_trigger(struct facts *facts, uint64_t time_ns)
{
	size_t at = facts->triggers.count;

	if (at == MAX_TRIGGERS) {
		facts->losses[LOST_TRIGGERS]++;
		return;
	}
	VECTOR_PUSH(&facts->triggers, time_ns);
	for (; at > 0 && facts->triggers.items[at - 1] > time_ns; at--)
		facts->triggers.items[at] = facts->triggers.items[at - 1];
	facts->triggers.items[at] = time_ns;
}
