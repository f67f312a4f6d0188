#include "synch/openmp/ompt.h"

#include "lib/runtime/modules.h"
#include "lib/runtime/process.h"
#include "lib/runtime/real.h"
#include "lib/runtime/region.h"
#include "synch/openmp/ompt_abi.h"
#include "synch/openmp/task.h"
#include "synch/openmp/team.h"
#include "synch/openmp/team_wait.h"
#include "synch/wait.h"

#include <dlfcn.h>
#include <stdlib.h>

/* Tasks and waits that are open on one thread at once. Those nested deeper run unseen. */
#define MAX_SCOPES 4096
/* The data of an implicit task whose thread has joined a team. An explicit task's is its body. */
#define JOINED 1

/* Callbacks have no frame that lasts from a beginning to its end, so these take its place. */
struct scope {
	const union ompt_data *owner; /* the task that waits here, or that made way */
	const union ompt_data *task;  /* NULL in a wait */
	union {
		struct task running;
		struct team_wait wait;
	};
};

__thread struct ompt_next ompt_next;

static ompt_get_task_info *get_task_info;

/* The runtime's own reference has its version. A program's test for a tool does not find this. */
EXPORT struct ompt_tool *wrap_start_tool(unsigned version, const char *runtime);
WRAP_VERSION(wrap_start_tool, "ompt_start_tool@VERSION");

static struct scope *top_scope(const struct openmp_thread *thread)
{
	return thread->scope_count ? (struct scope *)thread->scopes + thread->scope_count - 1
				   : NULL;
}

static struct scope *push_scope(struct openmp_thread *thread, const union ompt_data *owner,
				const union ompt_data *task)
{
	struct scope *scopes = memory_map_once(&thread->scopes, MAX_SCOPES * sizeof(*scopes));

	if (!scopes || thread->scope_count == MAX_SCOPES) {
		region_count_loss(LOSS_BODIES);
		return NULL;
	}

	struct scope *scope = &scopes[thread->scope_count++];

	scope->owner = owner;
	scope->task = task;
	return scope;
}

static void pop_scope(struct openmp_thread *thread)
{
	struct scope *scope = top_scope(thread);

	if (scope->task)
		task_end(thread, scope->running);
	else
		team_wait_end(thread, &scope->wait);
	thread->scope_count--;
}

/* The end of an untied task may be reported on another thread. It is over if its owner runs. */
static void note_running(struct openmp_thread *thread, const union ompt_data *task)
{
	const struct scope *top = top_scope(thread);

	if (top && top->task && top->task != task && top->owner == task)
		pop_scope(thread);
}

static void on_parallel_begin(union ompt_data *task, const void *frame, union ompt_data *parallel,
			      unsigned size, int flags, const void *site)
{
	struct openmp_thread *thread = openmp_self();
	uint64_t body = ompt_next.region_body;

	(void)task, (void)frame, (void)size, (void)flags;
	ompt_next.region_body = 0;
	parallel->pointer = NULL;
	if (!thread)
		return;
	/* With `if (0)` the program calls the body itself, and only the place is known. */
	if (body)
		parallel->pointer = team_open(thread, body, &ompt_next.region_caller);
	else if (site)
		parallel->pointer = team_open(thread, (uint64_t)site, CALLER);
}

static void on_parallel_end(union ompt_data *parallel, union ompt_data *task, int flags,
			    const void *site)
{
	struct openmp_thread *thread = openmp_self();

	(void)task, (void)flags, (void)site;
	if (thread && team_is_own(thread, parallel->pointer))
		team_close(thread);
}

/* A worker hears of the end only when its next region begins, so ends are of no use. */
static void on_implicit_task(enum ompt_endpoint endpoint, union ompt_data *parallel,
			     union ompt_data *task, unsigned size, unsigned index, int flags)
{
	(void)index, (void)flags;
	if (endpoint != OMPT_BEGIN)
		return;

	struct openmp_thread *thread = parallel && parallel->pointer ? openmp_self() : NULL;

	task->value = thread ? JOINED : 0;
	if (!thread)
		return;
	if (!team_is_own(thread, parallel->pointer))
		thread->scope_count = 0;
	team_join(thread, parallel->pointer, size, CALLER_SP);
}

/* `caller` is in the runtime, in a function that lasts as long as the wait. */
static void begin_wait(struct openmp_thread *thread, const union ompt_data *task,
		       enum object_kind kind, uint64_t site, const struct caller *caller)
{
	struct scope *scope = push_scope(thread, task, NULL);

	if (ompt_next.wait_site)
		site = ompt_next.wait_site;
	else if (!site || real_is_ours((void *)site) ||
		 wait_is_internal(&(struct caller){.pc = site}))
		site = thread->level_count ? thread->levels[thread->level_count - 1].body + 1
					   : caller->pc;
	ompt_next.wait_site = 0;
	if (scope)
		team_wait_begin(thread, &scope->wait, kind, site, caller);
}

static void end_wait(struct openmp_thread *thread, const union ompt_data *task)
{
	const struct scope *top = top_scope(thread);

	if (top && !top->task && top->owner == task)
		pop_scope(thread);
}

static bool closes_region(enum ompt_sync_kind kind)
{
	struct ompt_frame *frame = NULL;

	if (kind != OMPT_BARRIER_IMPLICIT)
		return kind == OMPT_BARRIER_OF_REGION || kind == OMPT_BARRIER_OF_TEAMS;
	get_task_info(0, NULL, NULL, &frame, NULL, NULL);
	return frame && !frame->exit_frame;
}

static void on_sync_region_wait(enum ompt_sync_kind kind, enum ompt_endpoint endpoint,
				union ompt_data *parallel, union ompt_data *task, const void *site)
{
	struct openmp_thread *thread = openmp_self();
	bool for_tasks = kind == OMPT_TASKWAIT || kind == OMPT_TASKGROUP;

	(void)parallel;
	if (!thread || !task)
		return;
	note_running(thread, task);
	if (endpoint != OMPT_BEGIN)
		end_wait(thread, task);
	else if (!closes_region(kind))
		begin_wait(thread, task, for_tasks ? KIND_OMP_TASKWAIT : KIND_OMP_BARRIER,
			   (uint64_t)site, CALLER);
	else if (task->value == JOINED)
		team_arrive(thread);
}

static void on_task_create(union ompt_data *creator, const void *frame, union ompt_data *task,
			   int flags, int has_dependences, const void *site)
{
	struct openmp_thread *thread = openmp_self();

	(void)creator, (void)frame, (void)has_dependences;
	if (!thread)
		return;
	/* A wait for dependences is reported as a task with no body. */
	if (flags & OMPT_TASK_IS_TASKWAIT) {
		begin_wait(thread, task, KIND_OMP_TASKWAIT, (uint64_t)site, CALLER);
		return;
	}
	task->value = ompt_next.task_body;
}

static void on_task_schedule(union ompt_data *prior, enum ompt_task_status status,
			     union ompt_data *next)
{
	struct openmp_thread *thread = openmp_self();

	if (!thread)
		return;
	if (status == OMPT_TASKWAIT_COMPLETE) {
		end_wait(thread, prior);
		return;
	}
	note_running(thread, prior);

	struct scope *top = top_scope(thread);
	bool switches = status == OMPT_TASK_SWITCH || status == OMPT_TASK_YIELD;
	bool ends = status == OMPT_TASK_COMPLETE || status == OMPT_TASK_CANCEL ||
		    status == OMPT_TASK_DETACH;

	/* An untied task runs in parts, and switches back to its owner after each. */
	if (top && top->task == prior && (ends || (switches && top->owner == next))) {
		/* A taskloop goes on creating tasks like the one that it has just run. */
		ompt_next.task_body = prior->value;
		pop_scope(thread);
	} else if (switches && next && (top = push_scope(thread, prior, next))) {
		ompt_next.task_body = next->value;
		top->running = task_begin(thread, next->value, CALLER_SP);
	}
}

static int initialize(ompt_look_up *look_up, int device, union ompt_data *data)
{
	ompt_set_callback *set_callback = look_up("ompt_set_callback");

	(void)device, (void)data;
	get_task_info = look_up("ompt_get_task_info");
	if (!set_callback || !get_task_info)
		return 0;
	set_callback(OMPT_PARALLEL_BEGIN, on_parallel_begin);
	set_callback(OMPT_PARALLEL_END, on_parallel_end);
	set_callback(OMPT_IMPLICIT_TASK, on_implicit_task);
	set_callback(OMPT_SYNC_REGION_WAIT, on_sync_region_wait);
	set_callback(OMPT_TASK_CREATE, on_task_create);
	set_callback(OMPT_TASK_SCHEDULE, on_task_schedule);
	return 1;
}

static void finalize(union ompt_data *data)
{
	(void)data;
}

/* ThreadSanitizer needs the tool that the runtime loads when there is no other. */
extern void thread_sanitizer(void) __asm__("__tsan_init") __attribute__((weak));

/* The runtime takes one tool, and the program's own goes first. It would call dlsym() here too. */
struct ompt_tool *wrap_start_tool(unsigned version, const char *runtime)
{
	KEEP_ERRNO;
	static struct ompt_tool tool = {initialize, finalize, {0}};
	__typeof__(wrap_start_tool) *next = dlsym(RTLD_NEXT, "ompt_start_tool");
	struct ompt_tool *other = next ? next(version, runtime) : NULL;
	const char *requested = getenv("OMP_TOOL_LIBRARIES");

	if (!next)
		dlerror();
	process_start();
	if (region && !other && !thread_sanitizer && !(requested && *requested)) {
		const struct module *module = modules_find(CALL_SITE);

		if (module)
			wait_ignore_module(module->elf.start, module->elf.end);
		return &tool;
	}
	if (region)
		__atomic_fetch_or(&region->bypassed, BYPASS_OPENMP, __ATOMIC_RELAXED);
	return other;
}
