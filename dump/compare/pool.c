#include "dump/compare/pool.h"

#include "dump/analysis/words.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#define ERRORS_AT_95_PERCENT 1.96
#define ERRORS_OF_A_CHANGE 3.0
#define MAX_SPEEDUP 1e6

/* "solve: omp parallel (solver.c:120)" becomes "solve: omp parallel (solver.c)". */
static void drop_line_numbers(char *name)
{
	char *to = name;

	for (const char *from = name; *from;) {
		if (from[0] == ':' && isdigit((unsigned char)from[1]))
			from += 1 + strspn(from + 1, "0123456789");
		else
			*to++ = *from++;
	}
	*to = '\0';
}

static struct figure *touch_figure(struct figure_table *table, const char *name)
{
	if (table->figures.count >= POOL_MAX_NAMES &&
	    intern_find(&table->names, name, strlen(name) + 1) < 0)
		name = "[other]";
	int32_t id = intern_string(&table->names, name);

	if ((size_t)id == table->figures.count)
		VECTOR_PUSH(&table->figures, {.name = xstrdup(name)});
	struct figure *figure = &table->figures.items[id];

	if (!figure->touched)
		VECTOR_PUSH(&table->touched, id);
	figure->touched = true;
	return figure;
}

/* Takes over the details, which may be NULL. */
static void add(struct pool *pool, enum measure measure, const char *name, double value,
		double error, json_t *details)
{
	char *key = xstrdup(name);

	if (pool->across_builds)
		drop_line_numbers(key);
	struct figure *figure = touch_figure(&pool->tables[measure], key);

	figure->value += isfinite(value) ? value : 0;
	figure->square_error += isfinite(error) ? error * error : 0;
	if (figure->new_details)
		json_decref(details);
	else
		figure->new_details = details;
	free(key);
}

/* The error of a sampled part of a whole; at least one snapshot's worth. */
static double error_of(const struct analysis *analysis, double part, double whole)
{
	return whole * fmax(sampling_error(analysis, share_of(part, whole)),
			    1 / analysis_snapshots(analysis));
}

/* `whole_ns` is the most that it could have been, or 0 if it is exact. */
static void add_time(struct pool *pool, const struct analysis *analysis, enum measure measure,
		     const char *name, double time_ns, double whole_ns)
{
	add(pool, measure, name, time_ns / NS_PER_S,
	    error_of(analysis, time_ns, whole_ns) / NS_PER_S, NULL);
}

/* The most threads that were able to run at once. */
static double most_running(const struct analysis *analysis)
{
	return fmax(1, (double)analysis->weights.nominal_ns.count - 1);
}

static void add_run(struct pool *pool, const struct analysis *analysis)
{
	const struct ledger *ledger = &analysis->ledger;
	double effective = mean_effective(&analysis->weights.run);
	double nominal = mean_nominal(&analysis->weights.run);

	add_time(pool, analysis, MEASURE_WALL, "", analysis_wall_ns(analysis), 0);
	add(pool, MEASURE_CPUS, "", analysis->cpus, 0, NULL);
	add(pool, MEASURE_EFFECTIVE, "", effective,
	    error_of(analysis, effective, most_running(analysis)), NULL);
	add(pool, MEASURE_NOMINAL, "", nominal, error_of(analysis, nominal, most_running(analysis)),
	    NULL);
	add_time(pool, analysis, MEASURE_CAPACITY, "", ledger->capacity_ns, 0);
	add_time(pool, analysis, MEASURE_BUSY, "", ledger->busy_ns, ledger->capacity_ns);
	for (enum cause cause = 0; cause < CAUSE_COUNT; cause++)
		add_time(pool, analysis, MEASURE_LOST, cause_name(cause), ledger->lost_ns[cause],
			 ledger->capacity_ns);
}

static void add_functions(struct pool *pool, const struct analysis *analysis)
{
	FOR_EACH (row, &analysis->functions) {
		const char *name = function_name(analysis->profile, row->function);

		if (row->self.normalized_ns <= 0)
			continue;
		add_time(pool, analysis, MEASURE_SELF_NORMALIZED, name, row->self.normalized_ns,
			 analysis->weights.wall_ns);
		add_time(pool, analysis, MEASURE_SELF_BUSY, name, row->self.state_ns[STATE_BUSY],
			 analysis->ledger.capacity_ns);
	}
}

static void add_objects(struct pool *pool, const struct analysis *analysis)
{
	const struct profile *profile = analysis->profile;
	double most_ns = analysis->weights.wall_ns * (double)profile->threads.count;

	FOR_EACH (index, &analysis->objects.ranked) {
		const struct object_row *row = &analysis->objects.rows[*index];
		const struct object *object = &profile->objects.items[*index];
		enum wait_family family = object_family(profile, *index);

		if (family != FAMILY_JOIN && family != FAMILY_IDLE)
			add(pool, MEASURE_WAIT, object->name, row->wait_ns / NS_PER_S,
			    row->exact ? 0 : error_of(analysis, row->wait_ns, most_ns) / NS_PER_S,
			    json_pack("{ss}", "kind", object_kind_name(object->kind)));
	}
}

static void add_finding(struct pool *pool, const struct analysis *analysis,
			const struct finding *finding)
{
	const struct profile *profile = analysis->profile;
	const char *cause = cause_name(finding->suspect->cause);
	const char *object = finding->suspect->object < 0
				     ? NULL
				     : profile->objects.items[finding->suspect->object].name;
	const char *function =
		finding->function < 0 ? NULL : function_name(profile, finding->function);
	char *name = xasprintf("%s %s", cause, object ?: function ?: "");
	double saved = 1 - 1 / finding->gain.speedup;

	add(pool, MEASURE_SAVED, name, saved, error_of(analysis, saved, 1),
	    json_pack("{ss ss? ss? ss ss}", "cause", cause, "object", object, "function", function,
		      "title", finding->title, "hint", finding->hint));
	free(name);
}

static void add_warning(struct pool *pool, const struct profile *profile, const char *code,
			const char *message)
{
	add(pool, MEASURE_WARNINGS, code, 1, 0,
	    json_pack("{ss ss}", "message", message, "profile", profile->path));
}

/* A wildcard easily picks up the profiles of an earlier command. */
static void warn_of_strangers(struct pool *pool, const struct profile *profile)
{
	const char *program =
		profile->run.command.count > 0 ? basename(profile->run.command.items[0]) : "";

	if (!pool->program)
		pool->program = xstrdup(program);
	if (pool->profiles == 0)
		pool->scale = profile->run.scale;
	if (strcmp(program, pool->program) != 0)
		add_warning(pool, profile, "other_program",
			    say("This is a run of %s, not of %s.", program, pool->program).text);
	if (profile->run.scale != pool->scale)
		add_warning(pool, profile, "other_scale",
			    "Runs at different counts of qprof record --scale are averaged here; "
			    "--scaling compares them.");
}

static void settle(struct figure *figure, size_t profile)
{
	if (figure->profiles == 0 || figure->value < figure->min)
		figure->min = figure->value;
	if (figure->profiles == 0 || figure->value > figure->max) {
		figure->max = figure->value;
		figure->highest = profile;
		json_decref(figure->details);
		figure->details = json_incref(figure->new_details);
	}
	figure->profiles++;
	figure->sum += figure->value;
	figure->square_sum += figure->value * figure->value;
	figure->square_error_sum += figure->square_error;
	json_decref(figure->new_details);
	figure->new_details = NULL;
	figure->value = figure->square_error = 0;
	figure->touched = false;
}

void pool_add(struct pool *pool, const struct analysis *analysis)
{
	add_run(pool, analysis);
	add_functions(pool, analysis);
	add_objects(pool, analysis);
	FOR_EACH (finding, &analysis->findings)
		add_finding(pool, analysis, finding);
	FOR_EACH (warning, &analysis->warnings)
		add_warning(pool, analysis->profile, warning->code, warning->message);
	warn_of_strangers(pool, analysis->profile);
	pool->has_ranks |= analysis->profile->run.rank > 0;
	for (struct figure_table *table = pool->tables; table < pool->tables + MEASURE_COUNT;
	     table++) {
		FOR_EACH (id, &table->touched)
			settle(&table->figures.items[*id], pool->profiles);
		table->touched.count = 0;
	}
	pool->profiles++;
}

void pool_free(struct pool *pool)
{
	for (struct figure_table *table = pool->tables; table < pool->tables + MEASURE_COUNT;
	     table++) {
		FOR_EACH (figure, &table->figures) {
			free(figure->name);
			json_decref(figure->details);
		}
		free(table->figures.items);
		free(table->touched.items);
		intern_clear(&table->names);
	}
	free(pool->program);
}

const struct figure *pool_find(const struct pool *pool, enum measure measure, const char *name)
{
	const struct figure_table *table = &pool->tables[measure];
	int32_t id = intern_find(&table->names, name, strlen(name) + 1);

	return id < 0 ? NULL : &table->figures.items[id];
}

struct spread pool_spread(const struct pool *pool, enum measure measure, const char *name)
{
	const struct figure *figure = pool_find(pool, measure, name);

	if (!figure)
		return (struct spread){0};
	double count = (double)pool->profiles;
	double mean = figure->sum / count;
	bool varies = figure->profiles < pool->profiles || figure->min < figure->max;
	double deviation =
		varies ? sqrt(fmax(0, figure->square_sum - count * mean * mean) / (count - 1)) : 0;

	return (struct spread){
		.mean = mean,
		.min = figure->profiles < pool->profiles ? 0 : figure->min,
		.max = figure->max,
		.deviation = deviation,
		/* The differences between the profiles already include their sampling errors. */
		.error = fmax(sqrt(figure->square_error_sum) / count,
			      pool->has_ranks ? 0 : ERRORS_AT_95_PERCENT * deviation / sqrt(count)),
		.highest = figure->highest,
	};
}

double speedup_of(struct spread saved)
{
	return 1 / fmax(1 / MAX_SPEEDUP, 1 - saved.mean);
}

double chance_difference(struct spread first, struct spread second)
{
	return hypot(first.error, second.error) * ERRORS_OF_A_CHANGE / ERRORS_AT_95_PERCENT;
}

void pool_list_warnings(const struct pool *pool, json_t *list)
{
	FOR_EACH (figure, &pool->tables[MEASURE_WARNINGS].figures) {
		json_t *warning = json_pack("{ss sI}", "code", figure->name, "profiles",
					    (json_int_t)figure->profiles);

		json_object_update(warning, figure->details);
		json_array_append_new(list, warning);
	}
}

const char *measure_key(enum measure measure)
{
#define MEASURE_KEY(measure, key) key,
	static const char *const keys[] = {MEASURES(MEASURE_KEY)};
#undef MEASURE_KEY
	return keys[measure];
}
