#include "dedicated/sources/region/catalog.h"

#include <stdio.h>
#include <string.h>

#define MAX_CLASSES (1U << 16)
#define MAX_LABELS 1024
/* Entries finish out of order, so some lie beyond the count of finished ones. */
#define CATALOG_LOOKAHEAD 8

static const struct catalog_entry *shared_entry(const struct reader *reader, uint64_t id)
{
	if (!id || id >= CATALOG_ENTRIES)
		return NULL;

	const struct catalog_entry *chunk =
		reader_at(reader, LOAD(reader->header->catalog_pages[id / CATALOG_CHUNK_ENTRIES]),
			  CATALOG_CHUNK_ENTRIES * sizeof(*chunk));

	return chunk ? &chunk[id % CATALOG_CHUNK_ENTRIES] : NULL;
}

bool catalog_read(const struct reader *reader, uint64_t id, enum entry_type type,
		  struct catalog_entry *entry)
{
	const struct catalog_entry *shared = shared_entry(reader, id);

	/* Acquire: catalog_append() sets the type last. */
	if (!shared || LOAD_ACQUIRE(shared->type) != type)
		return false;
	*entry = *shared;
	if (type == ENTRY_MODULE)
		entry->module.path[sizeof(entry->module.path) - 1] = '\0';
	else if (type == ENTRY_CLASS)
		entry->object_class.name[LABEL_BYTES - 1] = '\0';
	else if (type != ENTRY_ORIGIN)
		entry->label[LABEL_BYTES - 1] = '\0';
	return true;
}

static void add_published_module(struct reader *reader, uint32_t id,
				 const struct catalog_entry *published)
{
	const struct module_entry *entry = &published->module;
	char build_id[2 * sizeof(entry->build_id) + 1] = "";

	for (size_t i = 0; i < entry->build_id_bytes && i < sizeof(entry->build_id); i++)
		snprintf(&build_id[2 * i], 3, "%02x", entry->build_id[i]);

	struct mapped_module mapped = {entry->start, entry->end, entry->bias,
				       facts_module(reader->facts, entry->path, build_id),
				       .is_removable = entry->is_removable};

	if (entry->is_successor)
		space_add_successor(&reader->space, mapped, id,
				    published->layout < id ? published->layout : UNKNOWN_LAYOUT);
	else
		space_add_module(&reader->space, mapped);
}

void catalog_scan(struct reader *reader)
{
	uint64_t count = LOAD(reader->header->catalog_count);
	struct catalog_entry entry;

	/* An entry that stays unfinished, because its thread died, is given up on in the end. */
	while (reader->catalog_scanned < count && reader->catalog_scanned < CATALOG_ENTRIES) {
		uint32_t id = reader->catalog_scanned + 1;
		const struct catalog_entry *shared = shared_entry(reader, id);

		if ((!shared || LOAD(shared->type) == ENTRY_UNFINISHED) &&
		    id + CATALOG_LOOKAHEAD > count)
			return;
		if (catalog_read(reader, id, ENTRY_MODULE, &entry))
			add_published_module(reader, id, &entry);
		reader->catalog_scanned = id;
	}
}

void catalog_refresh(struct reader *reader)
{
	reader_map_more(reader);
	catalog_scan(reader);
	catalog_look_at(reader, UINT64_MAX);
}

static uint32_t layout_at(const struct region_header *header, uint64_t time_ns)
{
	/* Acquire: modules_publish_layout() counts a change last. */
	uint64_t count = LOAD_ACQUIRE(header->layout_count);

	/* The oldest may be being overwritten. */
	for (uint64_t age = 1; age <= count && age < LAYOUT_RING; age++) {
		const struct layout_change *change = &header->layouts[(count - age) % LAYOUT_RING];

		if (LOAD(change->time_ns) <= time_ns)
			return LOAD(change->layout);
	}
	return count ? UNKNOWN_LAYOUT : 0;
}

void catalog_look_at(struct reader *reader, uint64_t time_ns)
{
	struct address_space *space = &reader->space;

	space->view = (struct address_view){layout_at(reader->header, time_ns), .is_recent = true};
	if (space->view.layout == reader->paths_layout && space->overlaps == reader->paths_overlaps)
		return;
	catalog_scan(reader);
	intern_clear(&reader->paths);
	reader->paths_layout = space->view.layout;
	reader->paths_overlaps = space->overlaps;
}

static int32_t overflow_class(struct facts *facts, enum object_kind kind)
{
	return intern_add(&facts->classes, &(struct object_class){.kind = kind},
			  sizeof(struct object_class), NULL);
}

int32_t catalog_class(struct reader *reader, uint32_t id)
{
	struct catalog_entry entry;
	const struct class_entry *shared = &entry.object_class;

	if (id >= OVERFLOW_CLASS(0))
		return id < OVERFLOW_CLASS(KIND_COUNT)
			       ? overflow_class(reader->facts, id - OVERFLOW_CLASS(0))
			       : -1;

	int32_t known = intern_find(&reader->classes, &id, sizeof(id));

	if (known >= 0)
		return *(const int32_t *)intern_value(&reader->classes, known);
	if (!catalog_read(reader, id, ENTRY_CLASS, &entry) || shared->kind >= KIND_COUNT)
		return -1;
	catalog_scan(reader);

	struct address_view view = reader->space.view;

	reader->space.view = (struct address_view){.layout = entry.layout};

	struct object_class found = {shared->kind,
				     shared->object_bytes,
				     false,
				     space_data(&reader->space, shared->variable),
				     space_code(&reader->space, shared->body),
				     {0},
				     ""};

	for (size_t i = 0; i < CLASS_STACK_DEPTH; i++)
		found.stack[i] = space_call_site(&reader->space, shared->stack[i]);
	reader->space.view = view;
	memcpy(found.name, shared->name, strlen(shared->name));

	struct intern *classes = &reader->facts->classes;
	bool has_room =
		classes->count < MAX_CLASSES || intern_find(classes, &found, sizeof(found)) >= 0;
	int32_t class_id = has_room ? intern_add(classes, &found, sizeof(found), NULL)
				    : overflow_class(reader->facts, shared->kind);

	reader->facts->runtime_losses[LOSS_CATALOG] += !has_room;
	*(int32_t *)intern_entry(&reader->classes, &id, sizeof(id)) = class_id;
	return class_id;
}

static int32_t find_label(struct reader *reader, struct intern *labels, enum entry_type type,
			  uint32_t id)
{
	struct catalog_entry entry;

	if (!catalog_read(reader, id, type, &entry))
		return -1;
	/* The stages begin with the one that has no name. */
	if (labels->count < MAX_LABELS + (type == ENTRY_STAGE) ||
	    intern_find(labels, entry.label, strlen(entry.label) + 1) >= 0)
		return intern_string(labels, entry.label);

	bool is_new;

	intern_add(&reader->merged_labels, &id, sizeof(id), &is_new);
	reader->facts->losses[LOST_LABELS] += is_new;
	return intern_string(labels, "[others]");
}

int32_t catalog_stage(struct reader *reader, uint32_t id)
{
	if (id == PAUSED_STAGE)
		return STAGE_PAUSED;

	int32_t stage = find_label(reader, &reader->facts->stages, ENTRY_STAGE, id);

	return stage < 0 ? 0 : stage;
}

int32_t catalog_event(struct reader *reader, uint32_t id)
{
	return find_label(reader, &reader->facts->events, ENTRY_EVENT, id);
}
