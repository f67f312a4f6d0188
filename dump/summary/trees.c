/* The summary's trees, annotated functions and events. */
#include "dump/drill/events.h"
#include "dump/drill/source.h"
#include "dump/summary/summary.h"

#include <stdlib.h>

/* Smaller rows are added up, which bounds the size of a tree. */
#define SMALLEST_SHARE 1e-4

static json_t *summary_weight(const struct inquiry *inquiry, double weight)
{
	return inquiry->weighing.event < 0 ? summary_seconds(weight) : summary_count(weight);
}

static void put_costs(json_t *entry, const struct inquiry *inquiry, const struct cost *self,
		      const struct cost *total)
{
	bool timed = inquiry->weighing.event < 0;

	if (self)
		put(entry, "self", summary_weight(inquiry, self->weight));
	put(entry, "total", summary_weight(inquiry, total->weight));
	put(entry, "busy_s", timed ? summary_seconds(total->busy_ns) : NULL);
	put(entry, "wait_s", timed ? summary_seconds(total->wait_ns) : NULL);
}

json_t *summary_weighing(const struct inquiry *inquiry)
{
	return json_pack("{ss ss sb}", "name", inquiry->weight_name, "unit",
			 inquiry->weighing.event < 0 ? "seconds" : "events", "estimated",
			 inquiry_is_estimate(inquiry));
}

static const char *kind_of(const struct tree_row *row)
{
	static const char *const frames[] = {"function", "held", "thread"};

	if (row->kind == ROW_FRAME)
		return frames[row->frame.kind];
	return row->kind == ROW_WAIT ? "wait" : "rest";
}

json_t *summary_tree(const struct inquiry *inquiry, tree_builder *build)
{
	bool containment = build == tree_containment;
	struct tree tree = inquiry_tree(inquiry, build, containment ? 0 : SMALLEST_SHARE);
	json_t *array = json_array();

	FOR_EACH (row, &tree.rows) {
		json_t *entry = add_entry(array);
		char *label = tree_row_label(inquiry->analysis->profile, row);
		bool function = row->kind == ROW_FRAME && row->frame.kind == FRAME_CODE;

		put_text(entry, "name", label);
		put_text(entry, "kind", kind_of(row));
		put(entry, "id",
		    function && row->frame.index >= 0 ? json_integer(row->frame.index) : NULL);
		put(entry, "parent", row->parent < 0 ? NULL : json_integer(row->parent));
		put(entry, "depth", json_integer(row->depth));
		put_costs(entry, inquiry, &row->self,
			  containment && row->kind == ROW_REST ? &row->contained : &row->total);
		put(entry, "recursive", json_boolean(row->recursive));
		if (containment) {
			put(entry, "contained", summary_weight(inquiry, row->contained.weight));
			put(entry, "callers", json_integer(row->callers));
		} else {
			put_text(entry, "wait",
				 row->kind == ROW_WAIT ? wait_type_name(row->wait.type) : NULL);
		}
		free(label);
	}
	free(tree.rows.items);
	return array;
}

static json_t *summary_callees(const struct inquiry *inquiry, const struct line_row *row)
{
	json_t *array = json_array();

	FOR_EACH (callee, &row->callees) {
		json_t *entry = add_entry(array);
		char *label = line_callee_label(inquiry->analysis->profile, callee);

		put_text(entry, "name", label);
		put_costs(entry, inquiry, NULL, &callee->total);
		free(label);
	}
	return array;
}

static json_t *summary_lines(const struct inquiry *inquiry, const struct annotation *annotation)
{
	const struct profile *profile = inquiry->analysis->profile;
	json_t *array = json_array();
	struct source source = {0};

	FOR_EACH (row, &annotation->lines) {
		json_t *entry = add_entry(array);

		if (row == annotation->lines.items || row[-1].file != row->file) {
			source_free(&source);
			source = source_read(profile, row->file, inquiry->options->source_dir);
		}
		put_source(entry, profile, row->file, row->line);
		put_text(entry, "text", source_line(&source, row->line));
		put_costs(entry, inquiry, &row->self, &row->total);
		put(entry, "callees", summary_callees(inquiry, row));
	}
	source_free(&source);
	return array;
}

json_t *summary_annotations(const struct inquiry *inquiry)
{
	json_t *array = json_array();

	FOR_EACH (annotation, &inquiry->annotations.functions) {
		json_t *entry = add_entry(array);

		put_identity(entry, inquiry->analysis->profile, annotation->function);
		put_costs(entry, inquiry, &annotation->self, &annotation->total);
		put(entry, "lines", summary_lines(inquiry, annotation));
	}
	return array;
}

json_t *summary_events(const struct view *view)
{
	const struct profile *profile = view->profile;

	if (view->no_events && profile->events.count > 0)
		return json_null();
	event_table events = events_tabulate(view);
	json_t *array = json_array();

	FOR_EACH (row, &events) {
		json_t *entry = add_entry(array);
		json_t *sites = json_array();

		put_text(entry, "name", profile->events.items[row->event].name);
		put(entry, "estimated", json_boolean(profile->events.items[row->event].estimated));
		put(entry, "count", summary_count(row->count));
		put(entry, "amount", summary_count(row->amount));
		FOR_EACH (source, &row->sources) {
			json_t *site = add_entry(sites);

			put_location(site, profile, source->location);
			put(site, "count", summary_count(source->count));
			put(site, "amount", summary_count(source->amount));
		}
		put(entry, "sites", sites);
	}
	events_free(&events);
	return array;
}
