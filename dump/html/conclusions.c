#include "dump/html/conclusions.h"

#include "dump/analysis/words.h"
#include "dump/html/catalog.h"
#include "dump/profile/trust.h"
#include "dump/summary/summary.h"

#include <math.h>

#define MAX_BLAMED 5

static json_t *describe_time(double ns)
{
	return summary_count(round(ns));
}

static json_t *describe_amounts(const double *amounts, size_t count)
{
	json_t *list = json_array();

	for (size_t i = 0; i < count; i++)
		json_array_append_new(list, summary_count(round(amounts[i])));
	return list;
}

static json_t *describe_ledger(const struct ledger *ledger)
{
	json_t *lost = json_array();

	for (enum cause cause = 0; cause < CAUSE_COUNT; cause++)
		json_array_append_new(lost, json_pack("{ss ss so}", "cause", cause_name(cause),
						      "meaning", cause_meaning(cause), "time",
						      describe_time(ledger->lost_ns[cause])));
	return json_pack("{so so so}", "capacity", describe_time(ledger->capacity_ns), "busy",
			 describe_time(ledger->busy_ns), "lost", lost);
}

/* What to look for in the call stacks, or NULL. */
static const char *subject_of(const struct profile *profile, const struct finding *finding)
{
	if (finding->suspect->object >= 0)
		return profile->objects.items[finding->suspect->object].name;
	return finding->function < 0 ? NULL : function_name(profile, finding->function);
}

static json_t *describe_finding(const struct analysis *analysis, const struct finding *finding)
{
	double lost = share_of(finding->suspect->lost_ns, analysis->ledger.capacity_ns);

	return json_pack("{ss sf ss ss ss ss ss?}", "gain",
			 finding->gain.speedup < 100 ? say_speedup(finding->gain.speedup).text
						     : ">100×",
			 "lost", finding_is_quota(finding) ? 0 : lost, "title", finding->title,
			 "evidence", finding->evidence, "hint", finding->hint, "cause",
			 cause_name(finding->suspect->cause), "subject",
			 subject_of(analysis->profile, finding));
}

static json_t *describe_deadlock(const struct analysis *analysis, const struct deadlock *deadlock)
{
	const struct profile *profile = analysis->profile;
	json_t *waits = json_array();

	FOR_EACH (wait, &deadlock->waits)
		json_array_append_new(
			waits, json_pack("{ss ss ss ss ss}", "thread",
					 profile->threads.items[wait->thread].name, "object",
					 say_object(profile, wait->object).text, "place",
					 say_location(profile, wait->location).text, "holder",
					 profile->threads.items[wait->holder].name, "taken",
					 say_location(profile, wait->taken_at).text));
	return json_pack("{sb so}", "abandoned", deadlock->abandoned, "waits", waits);
}

static json_t *describe_warning(const struct analysis *analysis, const struct warning *warning)
{
	(void)analysis;
	return json_string(warning->message);
}

static json_t *describe_named(const struct analysis *analysis, enum frame_kind kind, int32_t index)
{
	return frame_describe(analysis->profile, (struct frame){kind, index, PROFILE_NONE});
}

static json_t *describe_function(const struct analysis *analysis, const struct function_row *row)
{
	/* clang-format off */
	return json_pack("{so so so so so so so so}",
			 "node", describe_named(analysis, FRAME_CODE, row->function),
			 "levels", describe_amounts(row->self.level_ns, LEVEL_COUNT),
			 "total", describe_time(row->total.normalized_ns),
			 "busy", describe_time(row->self.state_ns[STATE_BUSY]),
			 "parallelism", summary_number(mean_effective(&row->parallelism)),
			 "wait", describe_time(row->self.wait_ns),
			 "blame", describe_time(row->self.blame_ns),
			 "calls", summary_count(row->calls));
	/* clang-format on */
}

static json_t *describe_object(const struct analysis *analysis, const int32_t *object)
{
	const struct object_row *row = &analysis->objects.rows[*object];
	json_t *blame = json_array();

	FOR_EACH (charge, &row->blame)
		if (json_array_size(blame) < MAX_BLAMED)
			json_array_append_new(
				blame, json_pack("[s o]", charge_name(analysis->profile, charge),
						 describe_time(charge->time_ns)));
	/* clang-format off */
	return json_pack("{so so so so so so so so so so so}",
			 "node", describe_named(analysis, FRAME_HELD, *object),
			 "lost", describe_time(row->lost_ns),
			 "wait", describe_time(row->wait_ns),
			 "states", describe_amounts(row->state_ns, STATE_WASTING),
			 "held", describe_time(row->held.time_ns),
			 "blame", blame,
			 "instances", json_integer(analysis->profile->objects.items[*object].instances),
			 "acquisitions", summary_count(row->acquisitions),
			 "contended", summary_count(row->contended),
			 "longest", describe_time(row->longest_ns),
			 "counts", describe_amounts(row->wait_counts, WAIT_BUCKETS));
	/* clang-format on */
}

static json_t *describe_region(const struct analysis *analysis, const struct region_row *row)
{
	double parts_ns[] = {row->work_ns, row->barrier_ns, row->lock_ns, row->task_ns};

	/* clang-format off */
	return json_pack("{so so so so so}",
			 "node", describe_named(analysis, FRAME_CODE, row->function),
			 "parts", describe_amounts(parts_ns, ARRAY_LENGTH(parts_ns)),
			 "wall", describe_time(row->wall_ns),
			 "executions", summary_count(row->executions),
			 "team", summary_number(row->members / row->executions));
	/* clang-format on */
}

#define SET_LIST(key, vector, describe)                                                            \
	do {                                                                                       \
		json_t *list = json_array();                                                       \
		FOR_EACH (item, vector)                                                            \
			json_array_append_new(list, describe(analysis, item));                     \
		json_object_set_new(data, key, list);                                              \
	} while (0)

json_t *conclusions_describe(const struct analysis *analysis)
{
	/* clang-format off */
	json_t *data = json_pack("{so so so so so so ss so}",
				 "wall", describe_time(analysis_wall_ns(analysis)),
				 "cpus", summary_number(analysis->cpus),
				 "effective", summary_number(mean_effective(&analysis->weights.run)),
				 "nominal", summary_number(mean_nominal(&analysis->weights.run)),
				 "snapshots", summary_count(analysis_snapshots(analysis)),
				 "error", summary_number(sampling_error(analysis, 0.5)),
				 "verdict", analysis->verdict,
				 "ledger", describe_ledger(&analysis->ledger));
	/* clang-format on */

	json_object_set_new(data, "exact",
			    json_boolean(profile_counts_are_whole(analysis->profile)));
	SET_LIST("findings", &analysis->findings, describe_finding);
	SET_LIST("deadlocks", &analysis->deadlocks, describe_deadlock);
	SET_LIST("warnings", &analysis->warnings, describe_warning);
	SET_LIST("functions", &analysis->functions, describe_function);
	SET_LIST("objects", &analysis->objects.ranked, describe_object);
	SET_LIST("regions", &analysis->regions, describe_region);
	return data;
}
