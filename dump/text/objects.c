/* Locks, conditions and barriers. */
#include "dump/text/text.h"

#include <math.h>
#include <string.h>

#define TOP_OBJECTS 3
#define OBJECTS_SHOWN 20
#define OBJECTS_DETAILED 5
#define ENTRIES_SHOWN 5
#define CREATOR_FRAMES_SHOWN 3
#define BAR_WIDTH 20
#define INDENT 2
#define LONG_NAME 32

/* Of the capacity, or of an object's waiting. */
#define SMALLEST_SHARE 0.005

static struct table object_table(void)
{
	return (struct table){.columns = {
				      {"CPU lost", COLUMN_FIGURE},
				      {"waited", COLUMN_FIGURE},
				      {"acquired", COLUMN_OPTIONAL},
				      {"contended", COLUMN_OPTIONAL},
				      {"held", COLUMN_OPTIONAL},
				      {"kind", COLUMN_TEXT},
				      {"object", COLUMN_NAME},
			      }};
}

/* A long "KIND in FUNCTION" would be cut in the part that tells it from others. */
static struct phrase say_object_beside_kind(const struct profile *profile, int32_t object)
{
	struct phrase name = say_object(profile, object);
	struct phrase kind = say("%s in ", object_kind_name(profile->objects.items[object].kind));

	if (strlen(name.text) > LONG_NAME && strncmp(name.text, kind.text, strlen(kind.text)) == 0)
		return say("in %s", name.text + strlen(kind.text));
	return name;
}

static void add_object_row(struct table *table, const struct analysis *analysis, int32_t index)
{
	const struct object_row *row = &analysis->objects.rows[index];

	TABLE_ROW(table, say_percent(share_of(row->lost_ns, analysis->ledger.capacity_ns)).text,
		  say_time(row->wait_ns).text, say_count(row->acquisitions).text,
		  say_percent(row->contended / fmax(row->acquisitions, row->contended)).text,
		  say_any_time(row->held.time_ns).text,
		  object_kind_name(analysis->profile->objects.items[index].kind),
		  say_object_beside_kind(analysis->profile, index).text);
}

void print_top_objects(const struct page *page, const struct analysis *analysis)
{
	struct table table = object_table();
	size_t room = page_rows(page, analysis->objects.ranked.count, TOP_OBJECTS);

	FOR_EACH (object, &analysis->objects.ranked) {
		const struct object_row *row = &analysis->objects.rows[*object];
		double cost_ns = object_family(analysis->profile, *object) == FAMILY_LOCK
					 ? row->wait_ns
					 : row->lost_ns;

		if (room > 0 && cost_ns > SMALLEST_SHARE * analysis->ledger.capacity_ns) {
			add_object_row(&table, analysis, *object);
			room--;
		}
	}
	if (table.cells.count > 0)
		page_heading(page, "Objects", "waiting loses CPU time only while a CPU is free");
	table_print(&table, page, 0);
}

static void print_line(const struct page *page, const char *name, struct phrase text)
{
	page_paragraph(page, STYLE_PLAIN, say("  %-9s", name).text, text.text);
}

static void print_object_facts(const struct page *page, const struct analysis *analysis,
			       const struct object_row *row)
{
	const struct profile *profile = analysis->profile;
	const index_list *creator = &profile->objects.items[row->object].creator;
	const struct parallelism *waited = &analysis->weights.objects[row->object].waited;
	struct phrase stack = {""};

	for (size_t i = 0; i < creator->count && i < CREATOR_FRAMES_SHOWN; i++)
		stack = say("%s%s%s", stack.text, i > 0 ? ", from " : "in ",
			    say_location(profile, creator->items[i]).text);
	if (creator->count > 0)
		print_line(page, "created", stack);
	if (row->contended > row->acquisitions)
		print_line(page, "acquired",
			   say("%s; of %s, at least %s gave up; the longest was %s",
			       say_amount(row->acquisitions, "time").text,
			       say_amount(row->contended, "wait").text,
			       say_count(row->contended - row->acquisitions).text,
			       say_time(row->longest_ns).text));
	else if (row->exact)
		print_line(page, "acquired",
			   say("%s, with a wait %s; the longest was %s",
			       say_amount(row->acquisitions, "time").text,
			       say_amount(row->contended, "time").text,
			       say_time(row->longest_ns).text));
	print_line(page, "waited",
		   say("%s: %s spinning, %s blocked, %s ready; parallelism %s meanwhile",
		       say_time(row->wait_ns).text, say_time(row->state_ns[STATE_SPINNING]).text,
		       say_time(row->state_ns[STATE_BLOCKED]).text,
		       say_time(row->state_ns[STATE_READY]).text, say_parallelism(waited).text));
	if (row->held.time_ns > 0)
		print_line(page, "held",
			   say("%s; parallelism %s meanwhile", say_time(row->held.time_ns).text,
			       say_parallelism(&row->held).text));
}

static struct table share_table(const char *title)
{
	return (struct table){.indent = INDENT,
			      .columns = {{"wait", COLUMN_FIGURE},
					  {"share", COLUMN_FIGURE},
					  {"waits", COLUMN_OPTIONAL},
					  {title, COLUMN_NAME}}};
}

static void add_share(struct table *table, const struct object_row *row, double wait_ns,
		      double waits, const char *name)
{
	if (wait_ns > SMALLEST_SHARE * row->wait_ns)
		TABLE_ROW(table, say_time(wait_ns).text,
			  say_percent(share_of(wait_ns, row->wait_ns)).text, say_count(waits).text,
			  name);
}

static void print_parties(const struct page *page, const struct profile *profile,
			  const struct object_row *row)
{
	struct table sites = share_table("who waited");
	struct table blame = share_table("who made them wait");
	struct table instances = share_table("hottest instances");

	for (size_t i = 0; i < page_rows(page, row->sites.count, ENTRIES_SHOWN); i++) {
		const struct site_row *site = &row->sites.items[i];

		add_share(&sites, row, site->wait_ns, site->contended,
			  say_location(profile, site->location).text);
	}
	for (size_t i = 0; i < page_rows(page, row->blame.count, ENTRIES_SHOWN); i++) {
		const struct charge *charge = &row->blame.items[i];

		add_share(&blame, row, charge->time_ns, NAN,
			  charge->location < 0 ? charge_name(profile, charge)
					       : say_location(profile, charge->location).text);
	}
	for (size_t i = 0; i < page_rows(page, row->instances.count, ENTRIES_SHOWN); i++) {
		const struct instance_row *instance = &row->instances.items[i];

		if (profile->objects.items[row->object].instances > 1)
			add_share(&instances, row, instance->wait_ns, instance->contended,
				  instance->name);
	}
	table_print(&sites, page, 0);
	table_print(&blame, page, 0);
	table_print(&instances, page, 0);
}

static void print_distributions(const struct page *page, const struct analysis *analysis,
				const struct object_row *row)
{
	const struct object_weight *weight = &analysis->weights.objects[row->object];
	struct table waits = {.indent = INDENT,
			      .columns = {{"wait under", COLUMN_FIGURE},
					  {"waits", COLUMN_FIGURE},
					  {"", COLUMN_BAR}}};
	struct table queues = {.indent = INDENT,
			       .columns = {{"queue up to", COLUMN_FIGURE},
					   {"of run", COLUMN_FIGURE},
					   {"", COLUMN_BAR}}};

	/* Two buckets to a row keep it short. */
	for (int bucket = 0; bucket < WAIT_BUCKETS; bucket += 2) {
		double count = row->wait_counts[bucket] + row->wait_counts[bucket + 1];

		if (count > 0)
			TABLE_ROW(&waits,
				  bucket + 2 < WAIT_BUCKETS
					  ? say_time(wait_bucket_end_ns(bucket + 1)).text
					  : "longer",
				  say_count(count).text,
				  say_bar(share_of(count, row->contended), BAR_WIDTH).text);
	}
	for (int bucket = 0; bucket < QUEUE_BUCKETS; bucket++) {
		double share = share_of(weight->queue_ns[bucket], analysis->weights.wall_ns);

		if (share > 0)
			TABLE_ROW(&queues,
				  bucket + 1 < QUEUE_BUCKETS
					  ? say_count(queue_bucket_end(bucket)).text
					  : "longer",
				  say_percent(share).text, say_bar(share, BAR_WIDTH).text);
	}
	table_print(&waits, page, 0);
	table_print(&queues, page, 0);
}

static void print_object(const struct page *page, const struct analysis *analysis,
			 const struct object_row *row)
{
	const struct object *object = &analysis->profile->objects.items[row->object];

	page_heading(page, say_object(analysis->profile, row->object).text,
		     say("%s, %s", object_kind_name(object->kind),
			 say_amount((double)object->instances, "instance").text)
			     .text);
	print_object_facts(page, analysis, row);
	print_parties(page, analysis->profile, row);
	print_distributions(page, analysis, row);
}

void print_objects(const struct page *page, const struct analysis *analysis)
{
	const index_list *ranked = &analysis->objects.ranked;
	struct table table = object_table();

	page_heading(page, "Objects",
		     ranked->count > 0
			     ? "waits add up over threads; parallelism is effective/nominal"
			     : "none was used");
	for (size_t i = 0; i < page_rows(page, ranked->count, OBJECTS_SHOWN); i++)
		add_object_row(&table, analysis, ranked->items[i]);
	table_print(&table, page, ranked->count);
	for (size_t i = 0; i < page_rows(page, ranked->count, OBJECTS_DETAILED); i++) {
		const struct object_row *row = &analysis->objects.rows[ranked->items[i]];

		if (row->wait_ns > 0 || analysis->view->filters_samples)
			print_object(page, analysis, row);
	}
}
