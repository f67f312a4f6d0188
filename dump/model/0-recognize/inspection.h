/* What the steps of profile_recognize() share. The first step to claim an activity keeps it. */
#ifndef QPROF_MODEL_INSPECTION_H
#define QPROF_MODEL_INSPECTION_H

#include "dump/model/1-run/survey.h"
#include "dump/model/thresholds.h"
#include "dump/profile/waste.h"

#define OPENMP_RUNTIME "GOMP_*|gomp_*|libgomp*|__kmp*|libomp*|libiomp*"
#define OPENMP_LOCK_CALLS                                                                          \
	"GOMP_critical_*|GOMP_atomic_*|gomp_mutex_*|omp_set_lock*|omp_unset_lock*|omp_test_lock*|" \
	"*_nest_lock|__kmpc_critical*|__kmpc_end_critical|__kmpc_set_lock|__kmpc_unset_lock|__"    \
	"kmpc_test_lock"

struct inspection {
	struct profile *profile;
	struct survey survey;
	/* For each activity. */
	double *time_ns;
	struct wasted_part *parts;
};

#define FOR_EACH_ACTIVITY(name, inspection)                                                        \
	for (int32_t name = 0; (name) < (int32_t)(inspection)->profile->activities.count; (name)++)

/* Loops over the frames that the program's innermost function has called, from the top. */
#define FOR_EACH_LIBRARY_FRAME(name, profile, context)                                             \
	for (int32_t name = library_frame(profile, context); (name) >= 0;                          \
	     (name) = library_frame(profile, (profile)->contexts.items[name].parent))

int32_t library_frame(const struct profile *profile, int32_t context);

/* None unless it is a code frame. */
int32_t frame_function(const struct profile *profile, int32_t context);

static inline struct activity *activity_at(const struct inspection *inspection, int32_t index)
{
	return &inspection->profile->activities.items[index];
}

static inline int32_t culprit_of(const struct inspection *inspection, int32_t index)
{
	return location_function(
		inspection->profile,
		activity_culprit(inspection->profile, activity_at(inspection, index)));
}

/* `names` has | between them. One that ends with * is a prefix, and one that starts so a part. */
bool is_among(const char *name, const char *names);

/* The innermost library function of the activity that has one of those names, or none. */
int32_t find_call(const struct inspection *inspection, int32_t activity, const char *names);

bool is_claimed(const struct inspection *inspection, int32_t activity);

/* Does it run, in a way that no step has claimed? */
bool is_unclaimed_run(const struct inspection *inspection, int32_t activity);

/*
 * Gives the waste that share of a busy activity, or all of a sharing of cache lines. A wait or
 * qprof's own time goes with it.
 */
void claim(struct inspection *inspection, int32_t activity, int32_t waste, double share);

/* Sums, by an index that may be none. */
struct tally {
	int32_t index;
	double sum;
};

typedef VECTOR(struct tally) tally_list;

void tally_add(tally_list *tallies, int32_t index, double amount);

/* The index with the largest sum, or none. Frees the list. */
int32_t tally_close(tally_list *tallies);

/* The steps, in order, each in the file of its name. */
void recognize_brief_threads(struct inspection *inspection);
void recognize_brief_processes(struct inspection *inspection);
void recognize_openmp_pieces(struct inspection *inspection);
void recognize_hidden_locks(struct inspection *inspection);
void recognize_lock_calls(struct inspection *inspection);
void recognize_paging(struct inspection *inspection);

#endif
