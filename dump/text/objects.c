/* Locks, conditions and barriers in full. */
#include "dump/text/text.h"

#include <math.h>

#define OBJECTS_DETAILED 5
#define PARTIES_SHOWN 5
#define CREATOR_FRAMES_SHOWN 3
#define BAR_WIDTH 20
#define INDENT 2

/* Of an object's waiting. */
#define SMALLEST_SHARE 0.005

static void print_line(const struct page *page, const char *name, struct phrase text)
{
	page_paragraph(page, STYLE_PLAIN, say("  %-9s", name).text, text.text);
}

static void print_facts(const struct page *page, const json_t *object)
{
	const json_t *creator = value_at(object, "creator");
	double acquisitions = number_at(object, "acquisitions");
	double contended = number_at(object, "contended");
	struct phrase stack = {""};

	for (size_t i = 0; i < json_array_size(creator) && i < CREATOR_FRAMES_SHOWN; i++)
		stack = say("%s%s%s", stack.text, i > 0 ? ", from " : "in ",
			    text_at(json_array_get(creator, i), "label"));
	if (*stack.text)
		print_line(page, "created", stack);
	if (contended > acquisitions)
		print_line(page, "acquired",
			   say("%s; of %s, at least %s gave up; the longest was %s",
			       say_amount(acquisitions, "time").text,
			       say_amount(contended, "wait").text,
			       say_count(contended - acquisitions).text,
			       say_seconds(object, "longest_wait_s").text));
	else if (!isnan(acquisitions))
		print_line(page, "acquired",
			   say("%s, with a wait %s; the longest was %s",
			       say_amount(acquisitions, "time").text,
			       say_amount(contended, "time").text,
			       say_seconds(object, "longest_wait_s").text));
	print_line(page, "waited",
		   say("%s: %s spinning, %s blocked, %s ready; parallelism %s meanwhile",
		       say_seconds(object, "wait_s").text, say_seconds(object, "spin_s").text,
		       say_seconds(object, "blocked_s").text, say_seconds(object, "ready_s").text,
		       say_parallelism(value_at(object, "while_waited")).text));
	if (number_at(object, "held_s") > 0)
		print_line(page, "held",
			   say("%s; parallelism %s meanwhile", say_seconds(object, "held_s").text,
			       say_parallelism(object).text));
}

static void print_parties(const struct page *page, const json_t *object, const char *key,
			  const struct summary_column *columns)
{
	const json_t *rows = value_at(object, key);
	size_t count = 0;

	while (number_at(json_array_get(rows, count), "wait_s") >
	       SMALLEST_SHARE * number_at(object, "wait_s"))
		count++;
	print_rows(page, &(struct excerpt){columns, rows, object,
					   .shown = page_rows(page, count, PARTIES_SHOWN),
					   .indent = INDENT});
}

static void print_wait_times(const struct page *page, const json_t *object)
{
	struct table table = {.indent = INDENT,
			      .columns = {{"wait under", COLUMN_FIGURE},
					  {"waits", COLUMN_FIGURE},
					  {"", COLUMN_BAR}}};
	const json_t *buckets = value_at(object, "wait_times");
	size_t next = 0;

	/* Two buckets to a row keep it short. The last has no end, and so takes all that are left.
	 */
	for (int last = 1; last < WAIT_BUCKETS; last += 2) {
		double end_ns = wait_bucket_end_ns(last);
		double count = 0;

		for (; next < json_array_size(buckets); next++) {
			const json_t *bucket = json_array_get(buckets, next);

			if (isfinite(end_ns) &&
			    !(round(number_at(bucket, "under_s") * NS_PER_S) <= end_ns))
				break;
			count += number_at(bucket, "count");
		}
		if (count > 0)
			TABLE_ROW(
				&table, isfinite(end_ns) ? say_time(end_ns).text : "longer",
				say_count(count).text,
				say_bar(share_of(count, number_at(object, "contended")), BAR_WIDTH)
					.text);
	}
	table_print(&table, page, 0);
}

static void print_queue_lengths(const struct page *page, const json_t *object, double wall_s)
{
	struct table table = {.indent = INDENT,
			      .columns = {{"queue up to", COLUMN_FIGURE},
					  {"of run", COLUMN_FIGURE},
					  {"", COLUMN_BAR}}};
	size_t index;
	json_t *bucket;

	json_array_foreach (value_at(object, "queue_lengths"), index, bucket) {
		double end = number_at(bucket, "up_to");
		double share = share_of(number_at(bucket, "wall_s"), wall_s);

		TABLE_ROW(&table, isnan(end) ? "longer" : say_count(end).text,
			  say_percent(share).text, say_bar(share, BAR_WIDTH).text);
	}
	table_print(&table, page, 0);
}

static void print_object(const struct report *report, const json_t *object)
{
	const struct page *page = report->page;
	double instances = number_at(object, "instances");

	page_heading(
		page,
		say_object(report->inquiry->analysis->profile, (int32_t)number_at(object, "id"))
			.text,
		say("%s, %s", text_at(object, "kind"), say_amount(instances, "instance").text)
			.text);
	print_facts(page, object);
	print_parties(page, object, "sites", site_columns);
	print_parties(page, object, "blame", blame_columns);
	if (instances > 1)
		print_parties(page, object, "hottest_instances", instance_columns);
	print_wait_times(page, object);
	print_queue_lengths(page, object, number_at(report->summary, "wall_s"));
}

void print_objects(const struct report *report)
{
	const json_t *objects = summary_rows(report->summary, &objects_table, report->inquiry);

	print_table(report, &objects_table, MEDIUM_SECTION);
	for (size_t i = 0; i < page_rows(report->page, json_array_size(objects), OBJECTS_DETAILED);
	     i++) {
		const json_t *object = json_array_get(objects, i);

		if (number_at(object, "wait_s") > 0 ||
		    report->inquiry->analysis->view->filters_samples)
			print_object(report, object);
	}
}
