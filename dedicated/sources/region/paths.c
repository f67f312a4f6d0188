#include "dedicated/sources/region/paths.h"

#include "dedicated/sample/folding.h"
#include "dedicated/sources/region/catalog.h"

#include <stdlib.h>

#define DEEPEST_LOCK 128
#define DEEPEST_ORIGIN 128
#define MAX_KNOWN_PATHS (1U << 16)
#define MAX_HELD_LISTS (1U << 16)
/* Only the ends of a very deep stack are remembered, or it would push out every other. */
#define REMEMBERED_DEPTH 256

code_t function_code(struct reader *reader, uint64_t function)
{
	if (function & (FUNCTION_ORIGIN | FUNCTION_OVERFLOW))
		return 0;

	code_t code = space_code(&reader->space, function & ~FUNCTION_FLAGS);

	if (code && (function & FUNCTION_FLAGS) && reader->facts->bodies.count < MAX_NODES)
		*(bool *)intern_entry(&reader->facts->bodies, &code, sizeof(code)) =
			function & FUNCTION_TASK;
	return code;
}

static int32_t known_node(const struct intern *table, const void *key, size_t key_bytes,
			  int32_t otherwise)
{
	int32_t id = intern_find(table, key, key_bytes);

	return id < 0 ? otherwise : *(const int32_t *)intern_value(table, id);
}

/* A shadow stack as it is turned into nodes. */
struct path {
	struct reader *reader;
	int32_t origin;
	struct folding folding;
	int32_t nodes[MAX_FOLDED_FRAMES]; /* of its unchanged frames */
};

static void path_begin(struct path *path, struct reader *reader, int32_t origin)
{
	path->reader = reader;
	path->origin = origin;
	folding_begin(&path->folding, reader->facts);
}

/* Origins refer only to earlier ones, which are already known. */
static void path_push(struct path *path, uint64_t function)
{
	uint32_t origin = function;

	if (function & FUNCTION_ORIGIN)
		path_begin(path, path->reader,
			   known_node(&path->reader->origins, &origin, sizeof(origin), -1));
	else
		folding_push(&path->folding, function & FUNCTION_OVERFLOW ? FOLDED_CUT : function);
}

static int32_t path_end(struct path *path)
{
	struct folding *folding = &path->folding;
	int32_t node = folding->unchanged ? path->nodes[folding->unchanged - 1] : path->origin;

	for (; folding->unchanged < folding->count; folding->unchanged++) {
		uint64_t function = folding->frames[folding->unchanged];
		bool is_cut = function == FOLDED_CUT;

		node = path->nodes[folding->unchanged] = facts_node(
			path->reader->facts, node, is_cut ? NODE_OVERFLOW : NODE_FUNCTION,
			is_cut ? 0 : function_code(path->reader, function));
	}
	return node;
}

static int32_t build_origin(struct reader *reader, const struct origin_entry *origin)
{
	const uint64_t *returns = &origin->words[origin->functions];
	struct path path;

	path_begin(&path, reader, -1);
	for (unsigned i = 0; i < origin->functions; i++)
		path_push(&path, origin->words[i]);

	int32_t node = path_end(&path);
	bool is_too_deep = node_depth(reader->facts, node) >= DEEPEST_ORIGIN;

	reader->facts->losses[LOST_MIDDLES] += path.folding.is_cut || is_too_deep;
	/* A thread that starts its own successor would otherwise grow the stack for ever. */
	if (is_too_deep) {
		while (node_depth(reader->facts, node) > DEEPEST_ORIGIN / 8)
			node = node_at(reader->facts, node)->parent;
		node = facts_node(reader->facts, node, NODE_OVERFLOW, 0);
	}
	for (unsigned i = 0; i < origin->returns; i++) {
		enum node_kind first = origin->rooted ? NODE_HOST : NODE_LOOSE;

		reader->facts->losses[LOST_MIDDLES] += returns[i] == FUNCTION_OVERFLOW;
		node = returns[i] == FUNCTION_OVERFLOW
			       ? facts_node(reader->facts, node, NODE_OVERFLOW, 0)
			       : facts_node(reader->facts, node, i ? NODE_NATIVE : first,
					    space_call_site(&reader->space, returns[i]));
	}
	if (!origin->is_thread)
		return node;
	return facts_node(reader->facts, node, origin->is_openmp ? NODE_OPENMP_THREAD : NODE_THREAD,
			  space_code(&reader->space, origin->start));
}

static bool read_origin(const struct reader *reader, uint32_t id, struct catalog_entry *entry)
{
	return catalog_read(reader, id, ENTRY_ORIGIN, entry) &&
	       entry->origin.functions + entry->origin.returns < ORIGIN_WORDS;
}

int32_t origin_node(struct reader *reader, uint32_t id)
{
	struct catalog_entry entry;

	/* Each pass builds the oldest ancestor that is missing. */
	while (intern_find(&reader->origins, &id, sizeof(id)) < 0) {
		uint32_t oldest = id;

		if (!read_origin(reader, oldest, &entry))
			return -1;
		for (;;) {
			uint64_t first = entry.origin.functions ? entry.origin.words[0] : 0;
			uint32_t parent = first;
			struct catalog_entry older;

			if (!(first & FUNCTION_ORIGIN) || parent >= oldest ||
			    intern_find(&reader->origins, &parent, sizeof(parent)) >= 0 ||
			    !read_origin(reader, parent, &older))
				break;
			oldest = parent;
			entry = older;
		}

		struct address_view view = reader->space.view;

		reader->space.view = (struct address_view){.layout = entry.layout};

		int32_t node = build_origin(reader, &entry.origin);

		reader->space.view = view;
		*(int32_t *)intern_entry(&reader->origins, &oldest, sizeof(oldest)) = node;
	}
	return known_node(&reader->origins, &id, sizeof(id), -1);
}

static const struct shadow_frame *shadow_stack(const struct reader *reader, const struct slot *slot,
					       uint32_t *capacity)
{
	*capacity = LOAD(slot->stack_frames);
	if (*capacity > MAX_STACK_FRAMES)
		return NULL;
	return reader_at(reader, LOAD(slot->stack_page), *capacity * sizeof(struct shadow_frame));
}

bool path_find_frame(const struct reader *reader, const struct slot *slot, uint64_t hash,
		     struct shadow_frame *frame)
{
	uint32_t capacity;
	const struct shadow_frame *frames = shadow_stack(reader, slot, &capacity);

	for (uint32_t i = 0; frames && i < capacity && (i == 0 || LOAD(frames[i].path)); i++) {
		*frame = frames[i];
		if (frame->path == hash)
			return true;
	}
	return false;
}

/* Copies the functions whose links hold, up to the one with `hash`. Quick: the thread runs on. */
static size_t copy_chain(const struct shadow_frame *frames, uint32_t capacity, uint64_t hash,
			 uint64_t *functions)
{
	uint64_t path = 0;
	size_t count = 0;

	while (path != hash && count + 1 < capacity) {
		const struct shadow_frame *frame = &frames[count + 1];

		functions[count] = LOAD(frame->function);
		path = path_step(path, functions[count]);
		if (!functions[count] || LOAD(frame->path) != path)
			break;
		count++;
	}
	return count;
}

static int32_t learn_path(struct reader *reader, const struct slot *slot, uint64_t hash)
{
	uint32_t capacity;
	const struct shadow_frame *frames = shadow_stack(reader, slot, &capacity);

	if (!frames)
		return -1;

	uint64_t *functions = xreallocarray(NULL, capacity, sizeof(*functions));
	size_t count = copy_chain(frames, capacity, hash, functions);
	uint64_t prefix = 0;
	int32_t node = -1;
	struct path path;

	if (reader->paths.count >= MAX_KNOWN_PATHS)
		intern_clear(&reader->paths);
	path_begin(&path, reader, -1);
	for (size_t i = 0; i < count; i++) {
		if (functions[i] & FUNCTION_ORIGIN)
			origin_node(reader, functions[i]);
		path_push(&path, functions[i]);
		prefix = path_step(prefix, functions[i]);
		if (i < REMEMBERED_DEPTH || i + 1 == count)
			node = *(int32_t *)intern_entry(&reader->paths, &prefix, sizeof(prefix)) =
				path_end(&path);
	}
	reader->facts->losses[LOST_MIDDLES] += path.folding.is_cut;
	free(functions);
	return node;
}

int32_t path_node(struct reader *reader, const struct slot *slot, uint64_t hash)
{
	const int32_t unknown = -2;
	int32_t node = hash ? known_node(&reader->paths, &hash, sizeof(hash), unknown) : -1;

	return node == unknown ? learn_path(reader, slot, hash) : node;
}

bool path_is_known(const struct reader *reader, uint64_t hash)
{
	return !hash || intern_find(&reader->paths, &hash, sizeof(hash)) >= 0;
}

uint32_t read_held(const struct held_object *shown, struct held_object *held)
{
	uint32_t count = 0;

	for (uint32_t i = 0; i < MAX_HELD; i++) {
		/* Acquire: held_push() fills an entry before it gives it an address. */
		uint64_t address = LOAD_ACQUIRE(shown[i].address);

		if (!address)
			break;
		held[count] = shown[i];
		held[count].address = address;
		count += address != HELD_RELEASED;
	}
	return count;
}

int32_t held_list(struct reader *reader, const struct held_object *held, uint32_t count)
{
	struct intern *lists = &reader->facts->held;
	struct held_lock locks[MAX_HELD];
	size_t kept = 0;

	for (uint32_t i = 0; i < count && i < MAX_HELD; i++) {
		uint32_t depth = held[i].depth < DEEPEST_LOCK ? held[i].depth : DEEPEST_LOCK;

		locks[kept] =
			(struct held_lock){space_call_site(&reader->space, held[i].site),
					   catalog_class(reader, held[i].object_class), depth};
		kept += locks[kept].object_class >= 0;
	}
	if (!kept)
		return -1;
	if (lists->count < MAX_HELD_LISTS)
		return intern_add(lists, locks, kept * sizeof(locks[0]), NULL);

	int32_t id = intern_find(lists, locks, kept * sizeof(locks[0]));

	reader->facts->losses[LOST_STACKS] += id < 0;
	return id;
}

struct holdings holdings_of(struct reader *reader, const struct held_object *held, uint32_t count)
{
	struct holdings holdings = {0};
	size_t kept = 0;

	for (uint32_t i = 0; i < count && kept < ARRAY_LENGTH(holdings.locks); i++) {
		int32_t id = catalog_class(reader, held[i].object_class);
		enum object_kind kind = id < 0 ? KIND_COUNT : class_at(reader->facts, id)->kind;

		if (kind == KIND_MUTEX || kind == KIND_SPINLOCK || kind == KIND_OMP_CRITICAL ||
		    kind == KIND_OMP_LOCK)
			holdings.locks[kept++] =
				hash_step(reader->space.pid, held[i].address) >> 32 | 1;
	}
	return holdings;
}
