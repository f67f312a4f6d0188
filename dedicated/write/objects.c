#include "dedicated/write/objects.h"

#include "dedicated/write/code.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* How many of the program's calls, past any wrappers, tell one creator from another. */
#define CREATOR_DEPTH 3

/* Classes with equal keys are one object. */
struct object_key {
	code_t code; /* of the variable or region */
	uint32_t kind;
	int32_t creator[CREATOR_DEPTH];
	char name[256];
};

struct object_row {
	int32_t file;
	int32_t line;
	int32_t creator[CREATOR_DEPTH];
	int64_t instances;
	bool is_counted; /* any class of it */
	bool is_single;  /* one variable, however many threads were the first to use it */
};

static bool is_one_of(const char *word, const char *const *words)
{
	for (; *words; words++) {
		if (strcmp(word, *words) == 0)
			return true;
	}
	return false;
}

/* Copies the next word of a snake_case or CamelCase name in lower case, and returns the rest. */
static const char *next_word(const char *name, char *word, size_t capacity)
{
	size_t length = 0;

	while (*name && !isalpha((unsigned char)*name))
		name++;
	while (isalpha((unsigned char)*name)) {
		if (length + 1 < capacity)
			word[length++] = (char)tolower((unsigned char)*name);
		name++;
		if (islower((unsigned char)name[-1]) && isupper((unsigned char)*name))
			break;
	}
	word[length] = '\0';
	return name;
}

bool is_wrapper_name(const char *name)
{
	static const char *const objects[] = {"mutex",     "mtx",   "lock",      "rwlock",
					      "spinlock",  "spin",  "cond",      "condvar",
					      "condition", "sem",   "semaphore", "barrier",
					      "xmutex",    "xlock", "locker",    NULL};
	static const char *const fillers[] = {"init",   "initialize", "new",  "make",    "create",
					      "alloc",  "acquire",    "take", "wait",    "guard",
					      "scoped", "auto",       "safe", "checked", "pthread",
					      "thread", "variable",   "read", "write",   "shared",
					      "try",    "impl",       "base", "util",    NULL};
	/* A project's prefix, as in uv_mutex_init. */
	const size_t prefix_letters = 2;
	bool names_object = false;
	char word[16];

	for (name = next_word(name, word, sizeof(word)); *word;
	     name = next_word(name, word, sizeof(word))) {
		if (is_one_of(word, objects))
			names_object = true;
		else if (strlen(word) > prefix_letters && !is_one_of(word, fillers))
			return false;
	}
	return names_object;
}

/* Stricter passes come first, so that a stack with nothing better still gives a name. */
static size_t collect_creator(struct writer *writer, const struct object_class *object_class,
			      int strictness, int32_t *creator)
{
	size_t count = 0;

	for (size_t depth = 0; depth < CLASS_STACK_DEPTH; depth++) {
		struct chain chain = chain_at(writer, object_class->stack[depth]);

		for (uint32_t i = chain.count; i-- > 0 && count < CREATOR_DEPTH;) {
			int32_t location = writer->chain_items.items[chain.first + i];
			const struct source_function *source = source_at(writer, location);

			if ((strictness > 0 && !is_own_code(writer, location)) ||
			    (strictness > 1 && !count && is_wrapper_name(source->name)) ||
			    (count && source == source_at(writer, creator[count - 1])))
				continue;
			creator[count++] = location;
			if (strcmp(source->name, "main") == 0)
				return count;
		}
	}
	return count;
}

static void describe_variable(struct writer *writer, const struct object_class *object_class,
			      struct object_key *key, struct object_row *row)
{
	code_t code = object_class->variable;
	struct source_variable variable;

	if (!binary_variable(binary_of(writer, code), CODE_ADDRESS(code),
			     object_class->object_bytes, &variable)) {
		key->code = code;
		snprintf(key->name, sizeof(key->name), "%s at %s+0x%" PRIx64,
			 object_kind_name(key->kind),
			 basename(module_at(writer->facts, CODE_MODULE(code))->path),
			 (uint64_t)CODE_ADDRESS(code));
		return;
	}
	key->code = CODE(CODE_MODULE(code), variable.address);
	memcpy(key->name, variable.name, strlen(variable.name));
	row->file = file_id(writer, variable.file);
	row->line = variable.line;
	row->is_single = !strpbrk(variable.name, "[+");
}

static void describe_class(struct writer *writer, const struct object_class *object_class,
			   struct object_key *key, struct object_row *row)
{
	*key = (struct object_key){0, object_class->kind, {-1, -1, -1}, ""};
	*row = (struct object_row){.file = -1, .creator = {-1, -1, -1}};
	for (int strictness = 2; strictness >= 0; strictness--) {
		if (collect_creator(writer, object_class, strictness, row->creator))
			break;
	}
	if (row->creator[0] >= 0) {
		row->file = location_at(writer, row->creator[0])->file;
		row->line = location_at(writer, row->creator[0])->line;
	}
	if (*object_class->name) {
		memcpy(key->name, object_class->name, sizeof(object_class->name));
		/* An MPI class is named for the function called, so its call sites stay apart. */
		if (object_kind_is_mpi(key->kind))
			memcpy(key->creator, row->creator, sizeof(row->creator));
	} else if (object_class->variable) {
		describe_variable(writer, object_class, key, row);
	} else if (object_class->body) {
		const struct source_function *body =
			source_of(writer, function_at(writer, object_class->body));

		key->code = object_class->body;
		snprintf(key->name, sizeof(key->name), "end of %s", body->name);
		row->file = file_id(writer, body->file);
		row->line = body->line;
	} else {
		memcpy(key->creator, row->creator, sizeof(row->creator));
	}
}

static void print_location(const struct writer *writer, FILE *out, int32_t id)
{
	const struct location_row *location = location_at(writer, id);
	const struct source_function *source = source_at(writer, id);
	bool has_line = location->line && location->file >= 0;
	/* A region's or a task's name ends with a place of its own. */
	const char *own_place = has_line && source->role >= ROLE_OMP_REGION && source->line
					? strrchr(source->name, '(')
					: NULL;
	size_t length = own_place ? (size_t)(own_place - 1 - source->name) : strlen(source->name);
	const char *offset = source->role == ROLE_PROGRAM ? strstr(source->name, "+0x") : NULL;

	/* A function with no symbol is named by its own offset, which the call's replaces. */
	if (offset && !has_line) {
		fprintf(out, "%.*s+0x%" PRIx64, (int)(offset - source->name), source->name,
			location->address);
		return;
	}
	fwrite(source->name, 1, length, out);
	if (has_line)
		fprintf(out, " (%s:%d)", basename(intern_key(&writer->files, location->file)),
			location->line);
	else if (location->address > source->address)
		fprintf(out, "+0x%" PRIx64, location->address - source->address);
}

/* The kind and the first `depth` calls of the creator, as a key. */
static int32_t *sharers(struct intern *prefixes, const struct object_key *key, size_t depth)
{
	int32_t prefix[CREATOR_DEPTH + 1] = {(int32_t)key->kind};

	memcpy(prefix + 1, key->creator, depth * sizeof(prefix[0]));
	return intern_entry(prefixes, prefix, (depth + 1) * sizeof(prefix[0]));
}

/* By as few of its creator's calls as tell it from the others. */
static json_t *name_by_creator(const struct writer *writer, struct intern *prefixes,
			       const struct object_key *key)
{
	const char *kind = *key->name ? key->name : object_kind_name(key->kind);
	char *name = NULL;
	size_t bytes;
	FILE *out = open_memstream(&name, &bytes);

	if (key->kind == KIND_OMP_IDLE)
		fputs("idle OpenMP workers", out);
	else if (key->creator[0] < 0)
		fprintf(out, "[other %s objects]", kind);
	else
		fprintf(out, "%s in ", kind);
	for (size_t depth = 1; depth <= CREATOR_DEPTH && key->creator[depth - 1] >= 0; depth++) {
		bool is_last = depth == CREATOR_DEPTH || key->creator[depth] < 0 ||
			       *sharers(prefixes, key, depth) == 1;

		print_location(writer, out, key->creator[depth - 1]);
		if (is_last)
			break;
		fputs(" from ", out);
	}
	fclose(out);

	json_t *text = json_text(name);

	free(name);
	return text;
}

static json_t *object_json(struct writer *writer, struct intern *prefixes,
			   const struct object_key *key, const struct object_row *row)
{
	bool is_named = *key->name && !object_kind_is_mpi(key->kind);
	size_t depth = 0;

	while (depth < CREATOR_DEPTH && row->creator[depth] >= 0)
		depth++;
	return json_pack(
		"{s:o,s:i,s:I,s:i,s:i,s:o,s:o*}", "name",
		is_named ? json_text(key->name) : name_by_creator(writer, prefixes, key), "kind",
		(int)key->kind, "instances",
		(json_int_t)(plausible(row->instances) && !row->is_single ? row->instances : 1),
		"file", row->file, "line", row->line, "creator", json_ids(row->creator, depth),
		"estimated", row->is_counted ? NULL : json_true());
}

static void count_instances(const struct writer *writer, struct intern *objects)
{
	const struct intern *counters = &writer->facts->counters;

	for (int32_t i = 0; i < (int32_t)counters->count; i++) {
		const struct counter_key *key = intern_key(counters, i);

		if (key->type == ROW_CREATED)
			((struct object_row *)intern_value(objects, writer->class_objects[key->id]))
				->instances += plausible(
				((struct counter_value *)intern_value(counters, i))->count);
	}
}

void objects_resolve(struct writer *writer)
{
	uint32_t class_count = writer->facts->classes.count;
	struct intern objects = INTERN_WITH(struct object_row);
	struct intern prefixes = INTERN_WITH(int32_t);

	writer->class_objects = xcalloc(class_count, sizeof(*writer->class_objects));
	for (int32_t id = 0; id < (int32_t)class_count; id++) {
		struct object_key key;
		struct object_row row;
		bool added;

		describe_class(writer, class_at(writer->facts, id), &key, &row);
		writer->class_objects[id] = intern_add(&objects, &key, sizeof(key), &added);

		struct object_row *kept = intern_value(&objects, writer->class_objects[id]);

		if (added)
			*kept = row;
		kept->is_counted |= !class_at(writer->facts, id)->is_sampled;
		if (!added)
			continue;
		for (size_t depth = 1; depth < CREATOR_DEPTH; depth++)
			++*sharers(&prefixes, &key, depth);
	}
	count_instances(writer, &objects);
	writer->objects = json_array();
	for (int32_t id = 0; id < (int32_t)objects.count; id++)
		json_array_append_new(writer->objects,
				      object_json(writer, &prefixes, intern_key(&objects, id),
						  intern_value(&objects, id)));
	intern_clear(&objects);
	intern_clear(&prefixes);
}

char *instance_name(const struct writer *writer, int32_t object_class, uint64_t key)
{
	struct source_variable variable;

	if (CODE_MODULE(key) >= 0 &&
	    binary_variable(binary_of(writer, key), CODE_ADDRESS(key),
			    class_at(writer->facts, object_class)->object_bytes, &variable))
		return xstrdup(variable.instance);
	return xasprintf("0x%" PRIx64, (uint64_t)CODE_ADDRESS(key));
}
