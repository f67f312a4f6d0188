#include "dump/analysis/objects.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Sites are one if they share a line: a compiler may copy a call. */
static struct site_row *find_site(struct object_row *row, struct intern *places,
				  const struct profile *profile, int32_t location)
{
	int32_t key[] = {row->object, location_function(profile, location),
			 location < 0 ? 0 : profile->locations.items[location].line};
	size_t *place = intern_entry(places, key, sizeof(key));
	double none = row->exact ? 0 : NAN;

	if (!*place) {
		VECTOR_PUSH(&row->sites, {location, none, none, 0});
		*place = row->sites.count;
	}
	return &row->sites.items[*place - 1];
}

static void add_instance(struct object_row *row, struct intern *places,
			 const struct instance *instance)
{
	char *key = xasprintf("%d %s", row->object, instance->name);
	size_t *place = intern_entry(places, key, strlen(key));

	if (!*place) {
		VECTOR_PUSH(&row->instances, {.name = instance->name});
		*place = row->instances.count;
	}
	row->instances.items[*place - 1].contended +=
		row->exact ? (double)instance->contended : NAN;
	row->instances.items[*place - 1].wait_ns += (double)instance->wait_ns;
	free(key);
}

static void add_counters(struct object_row *rows, struct intern *sites, const struct view *view)
{
	struct intern instances = INTERN_WITH(size_t);

	FOR_EACH_EXACT_STAGE (stage, view) {
		FOR_EACH (site, &stage->sites) {
			struct object_row *row = &rows[site->object];
			struct site_row *sum = find_site(row, sites, view->profile, site->location);

			sum->acquisitions += (double)site->acquisitions;
			sum->contended += (double)site->contended;
			sum->wait_ns += (double)site->wait_ns;
			row->acquisitions += (double)site->acquisitions;
			row->contended += (double)site->contended;
			row->wait_ns += (double)site->wait_ns;
		}
		FOR_EACH (waits, &stage->waits) {
			struct object_row *row = &rows[waits->object];

			row->longest_ns = fmax(row->longest_ns, (double)waits->longest_ns);
			row->unlock_ns += (double)waits->unlock_ns;
			for (int bucket = 0; bucket < WAIT_BUCKETS; bucket++)
				row->wait_counts[bucket] += (double)waits->counts[bucket];
		}
		FOR_EACH (instance, &stage->instances)
			add_instance(&rows[instance->object], &instances, instance);
	}
	intern_clear(&instances);
}

static void add_samples(struct object_row *rows, struct intern *sites,
			const struct weights *weights)
{
	const struct profile *profile = weights->profile;
	size_t *visitors = xcalloc(profile->objects.count, sizeof(*visitors));

	for (size_t i = 0; i < profile->activities.count; i++) {
		const struct activity *activity = &profile->activities.items[i];
		const struct activity_weight *weight = &weights->activities[i];

		FOR_EACH_HELD (held, profile, activity->context) {
			int32_t object = profile->contexts.items[held].index;

			if (visitors[object] == i + 1)
				continue;
			visitors[object] = i + 1;
			parallelism_add(&rows[object].held, &weight->during);
			rows[object].normalized_ns += weight->normalized_ns;
		}
		if (activity->object < 0 || weight->during.time_ns == 0)
			continue;
		struct object_row *row = &rows[activity->object];

		row->sampled_wait_ns += weight->during.time_ns;
		row->state_ns[activity->state] += weight->during.time_ns;
		if (row->wait_ns == 0)
			find_site(row, sites, profile, activity->site)->wait_ns +=
				weight->during.time_ns;
	}
	free(visitors);
}

/* The exact total sets the size, and the snapshots the shares within it. */
static void scale_to_exact_wait(struct object_row *row, const struct profile *profile)
{
	if (row->wait_ns == 0)
		row->wait_ns = row->sampled_wait_ns;
	if (row->sampled_wait_ns == 0 && row->wait_ns > 0) {
		bool spins = profile->objects.items[row->object].kind == KIND_SPINLOCK;

		row->state_ns[spins ? STATE_SPINNING : STATE_BLOCKED] = row->wait_ns;
		charges_add(&row->blame, profile, ROOT_UNKNOWN, row->wait_ns);
		return;
	}
	double scale = share_of(row->wait_ns, row->sampled_wait_ns);

	for (int state = 0; state < STATE_COUNT; state++)
		row->state_ns[state] *= scale;
	FOR_EACH (charge, &row->blame)
		charge->time_ns *= scale;
}

void objects_tabulate(struct object_table *table, const struct view *view,
		      const struct weights *weights)
{
	const struct profile *profile = view->profile;
	struct object_row *rows = xcalloc(profile->objects.count, sizeof(*rows));
	struct intern sites = INTERN_WITH(size_t);

	for (size_t i = 0; i < profile->objects.count; i++) {
		rows[i].object = (int32_t)i;
		rows[i].exact = view->exact && !profile->objects.items[i].sampled_only &&
				!profile->objects.items[i].estimated;
		if (!rows[i].exact)
			rows[i].acquisitions = rows[i].contended = rows[i].longest_ns =
				rows[i].unlock_ns = NAN;
	}
	add_counters(rows, &sites, view);
	add_samples(rows, &sites, weights);
	for (int32_t id = 0; id < (int32_t)weights->blame.count; id++) {
		const struct blame_key *key = intern_key(&weights->blame, id);

		charges_add(&rows[key->object].blame, profile, key->root,
			    *(double *)intern_value(&weights->blame, id));
	}
	for (struct object_row *row = rows; row < rows + profile->objects.count; row++) {
		charges_merge(&row->blame, profile);
		scale_to_exact_wait(row, profile);
		RANK_BY(&row->sites, wait_ns);
		RANK_BY(&row->instances, wait_ns);
	}
	intern_clear(&sites);
	*table = (struct object_table){.rows = rows};
}

void objects_rank(struct object_table *table, const struct view *view)
{
	struct candidate {
		int32_t object;
		double lost_ns, costly_wait_ns, wait_ns, acquisitions;
	};
	VECTOR(struct candidate) candidates = {0};

	for (int32_t i = 0; i < (int32_t)view->profile->objects.count; i++) {
		const struct object_row *row = &table->rows[i];
		bool costly = object_family(view->profile, i) <= FAMILY_BARRIER;

		if (view->objects[i] &&
		    (row->acquisitions > 0 || row->wait_ns > 0 || row->held.time_ns > 0))
			VECTOR_PUSH(&candidates,
				    {i, row->lost_ns, costly ? row->wait_ns : 0, row->wait_ns,
				     row->exact ? row->acquisitions : 0});
	}
	RANK_BY(&candidates, acquisitions);
	RANK_BY(&candidates, wait_ns);
	RANK_BY(&candidates, costly_wait_ns);
	RANK_BY(&candidates, lost_ns);
	FOR_EACH (candidate, &candidates)
		VECTOR_PUSH(&table->ranked, candidate->object);
	free(candidates.items);
}

void objects_free(struct object_table *table, const struct profile *profile)
{
	for (size_t i = 0; i < profile->objects.count; i++) {
		free(table->rows[i].blame.items);
		free(table->rows[i].sites.items);
		free(table->rows[i].instances.items);
	}
	free(table->rows);
	free(table->ranked.items);
}

double wait_bucket_end_ns(int bucket)
{
	return bucket < WAIT_BUCKETS - 1 ? ldexp(1, WAIT_FIRST_BUCKET_BITS + bucket) : INFINITY;
}

double queue_bucket_end(int bucket)
{
	return bucket < QUEUE_BUCKETS - 1 ? ldexp(1, bucket) : INFINITY;
}
