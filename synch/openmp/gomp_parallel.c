/* libgomp's ways to start a team. Each gets run_member() and the team in place of body and data. */
#include "synch/openmp/chunks.h"
#include "synch/openmp/entry.h"
#include "synch/openmp/ompt.h"
#include "synch/openmp/team.h"

DECLARE_PROVIDED(team_size, omp_get_num_threads, "OMP_1.0", LIBRARY_GOMP);

/* What to hand to the runtime. */
struct launch {
	uint64_t provider;
	body_function *body;
	void *data;
	struct openmp_thread *thread; /* NULL if the region runs unseen, or is left to OMPT */
};

static uint32_t size_of(const struct team *team)
{
	int (*team_size)(void) = PROVIDED_ADDRESS(PROVIDER(team_size, team->body));

	return team_size();
}

static void run_member(void *argument)
{
	const struct team *team = argument;
	struct openmp_thread *thread = openmp_self();
	uint64_t outer_body = running_body;

	if (thread)
		team_join(thread, team, team_is_own(thread, team) ? size_of(team) : 0, CALLER_SP);
	running_body = team->body;
	((body_function *)team->body)(team->data);
	running_body = outer_body;
	team_arrive(thread);
}

ALWAYS_INLINE struct launch launch_begin(const struct provided_function *function,
					 body_function *body, void *data,
					 const struct caller *caller)
{
	struct launch plain = {provider_of(function, (uint64_t)body), body, data, NULL};

	if (unlikely(plain.provider & PROVIDED_BY_LLVM)) {
		ompt_expect_region((uint64_t)body, caller);
		return plain;
	}

	struct openmp_thread *thread = openmp_self();
	struct team *team = thread ? team_open(thread, (uint64_t)body, caller) : NULL;

	if (!team)
		return plain;
	team->data = data;
	return (struct launch){plain.provider, run_member, team, thread};
}

static void launch_end(const struct launch *launch)
{
	if (launch->thread)
		team_close(launch->thread);
}

#define SPREAD(...) __VA_ARGS__

/* These run the body on the calling thread too, and return when the region is over. */
#define WHOLE_REGION(version, name, parameters, arguments)                                         \
	GOMP_WRAPPER(version, void, name, (body_function * body, void *data, SPREAD parameters))   \
	{                                                                                          \
		struct launch launch = launch_begin(&provided_##name, body, data, CALLER);         \
                                                                                                   \
		AS_FUNCTION(name, launch.provider)(launch.body, launch.data, SPREAD arguments);    \
		launch_end(&launch);                                                               \
	}
#define CHUNKED_LOOP(version, name)                                                                \
	WHOLE_REGION(version, name,                                                                \
		     (unsigned size, long start, long end, long step, long chunk, unsigned flags), \
		     (size, start, end, step, chunk, flags))
#define DYNAMIC_LOOP(version, name)                                                                \
	GOMP_WRAPPER(version, void, name,                                                          \
		     (body_function * body, void *data, unsigned size, long start, long end,       \
		      long step, long chunk, unsigned flags))                                      \
	{                                                                                          \
		chunks_count_region((uint64_t)body, start, end, step, chunk);                      \
                                                                                                   \
		struct launch launch = launch_begin(&provided_##name, body, data, CALLER);         \
                                                                                                   \
		AS_FUNCTION(name, launch.provider)                                                 \
		(launch.body, launch.data, size, start, end, step, chunk, flags);                  \
		launch_end(&launch);                                                               \
	}
#define RUNTIME_LOOP(version, name)                                                                \
	WHOLE_REGION(version, name,                                                                \
		     (unsigned size, long start, long end, long step, unsigned flags),             \
		     (size, start, end, step, flags))

WHOLE_REGION("GOMP_4.0", GOMP_parallel, (unsigned size, unsigned flags), (size, flags))
WHOLE_REGION("GOMP_4.0", GOMP_parallel_sections, (unsigned size, unsigned count, unsigned flags),
	     (size, count, flags))
CHUNKED_LOOP("GOMP_4.0", GOMP_parallel_loop_static)
DYNAMIC_LOOP("GOMP_4.0", GOMP_parallel_loop_dynamic)
CHUNKED_LOOP("GOMP_4.0", GOMP_parallel_loop_guided)
DYNAMIC_LOOP("GOMP_4.5", GOMP_parallel_loop_nonmonotonic_dynamic)
CHUNKED_LOOP("GOMP_4.5", GOMP_parallel_loop_nonmonotonic_guided)
RUNTIME_LOOP("GOMP_4.0", GOMP_parallel_loop_runtime)
RUNTIME_LOOP("GOMP_5.0", GOMP_parallel_loop_nonmonotonic_runtime)
RUNTIME_LOOP("GOMP_5.0", GOMP_parallel_loop_maybe_nonmonotonic_runtime)

GOMP_WRAPPER("GOMP_5.0", unsigned, GOMP_parallel_reductions,
	     (body_function * body, void *data, unsigned size, unsigned flags))
{
	struct launch launch = launch_begin(&provided_GOMP_parallel_reductions, body, data, CALLER);

	if (launch.thread)
		((struct team *)launch.data)->first_word = *(const uint64_t *)data;
	size = AS_FUNCTION(GOMP_parallel_reductions, launch.provider)(launch.body, launch.data,
								      size, flags);
	launch_end(&launch);
	return size;
}

static void join_started_team(const struct launch *launch, uint64_t sp)
{
	struct openmp_thread *thread = openmp_self();

	if (launch->thread)
		team_join(launch->thread, launch->data, size_of(launch->data), sp);
	else if (thread)
		thread->levels_skipped++;
}

/* Before gcc 4.9 the program ran its share of the body itself, and then called the end. */
#define REGION_START(name, parameters, arguments)                                                  \
	GOMP_WRAPPER("GOMP_1.0", void, name,                                                       \
		     (body_function * body, void *data, SPREAD parameters))                        \
	{                                                                                          \
		struct launch launch = launch_begin(&provided_##name, body, data, CALLER);         \
                                                                                                   \
		AS_FUNCTION(name, launch.provider)(launch.body, launch.data, SPREAD arguments);    \
		join_started_team(&launch, CALLER_SP);                                             \
	}
#define CHUNKED_LOOP_START(name)                                                                   \
	REGION_START(name, (unsigned size, long start, long end, long step, long chunk),           \
		     (size, start, end, step, chunk))

REGION_START(GOMP_parallel_start, (unsigned size), (size))
REGION_START(GOMP_parallel_sections_start, (unsigned size, unsigned count), (size, count))
REGION_START(GOMP_parallel_loop_runtime_start, (unsigned size, long start, long end, long step),
	     (size, start, end, step))
CHUNKED_LOOP_START(GOMP_parallel_loop_static_start)
CHUNKED_LOOP_START(GOMP_parallel_loop_dynamic_start)
CHUNKED_LOOP_START(GOMP_parallel_loop_guided_start)

GOMP_WRAPPER("GOMP_1.0", void, GOMP_parallel_end, (void))
{
	struct openmp_thread *thread = openmp_self();
	bool is_seen = thread && !thread->levels_skipped && thread->level_count;
	uint64_t code = is_seen ? thread->levels[thread->level_count - 1].body : CALL_SITE;

	if (is_seen)
		team_arrive(thread);
	else if (thread && thread->levels_skipped)
		thread->levels_skipped--;
	AS_FUNCTION(GOMP_parallel_end, PROVIDER(GOMP_parallel_end, openmp_site(code)))();
	if (is_seen)
		team_close(thread);
}
