#include "dedicated/top/feed.h"

#include "dedicated/cli/program.h"
#include "dedicated/sample/recent.h"
#include "dedicated/serve/sampler.h"

#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

static void *sample(void *argument)
{
	struct feed *feed = argument;

	server_run(&feed->server, feed->pid, 0);
	eventfd_write(feed->ended_fd, 1);
	return NULL;
}

bool feed_start(struct feed *feed, const struct target *target, uint64_t window_ns)
{
	pthread_t thread;

	feed->pid = target->pid;
	feed->window_ns = window_ns;
	feed->reporter = installed_path("bin/qprof-dump");
	if (access(feed->reporter, X_OK) != 0) {
		warn("cannot run %s", feed->reporter);
		return false;
	}
	if (!sampler_prepare_live(&feed->server, target))
		return false;
	feed->server.recording.facts.series.spared_latest_ns = window_ns;
	feed->ended_fd = eventfd(0, EFD_CLOEXEC);
	/* If it were ignored, the reporter's status would be lost. */
	signal(SIGCHLD, SIG_DFL);
	errno = pthread_create(&thread, NULL, sample, feed);
	if (errno) {
		warn("cannot start a sampling thread");
		return false;
	}
	pthread_detach(thread);
	return true;
}

bool feed_was_interrupted(struct feed *feed)
{
	pthread_mutex_lock(&feed->server.recording.lock);

	bool was_interrupted = feed->server.launch.end == END_DETACHED;

	pthread_mutex_unlock(&feed->server.recording.lock);
	return was_interrupted;
}

static struct launch copy_facts(struct feed *feed, struct facts *copy)
{
	struct recording *recording = &feed->server.recording;

	pthread_mutex_lock(&recording->lock);

	struct launch launch = feed->server.launch;

	if (launch.end == END_RUNNING)
		recording_settle(recording, copy);
	else
		facts_copy(copy, recording_settle(recording, NULL));
	pthread_mutex_unlock(&recording->lock);
	return launch;
}

static char *read_all(int fd)
{
	off_t bytes = lseek(fd, 0, SEEK_END);
	char *text = xcalloc(bytes > 0 ? bytes + 1 : 1, 1);

	if (bytes > 0 && pread(fd, text, bytes, 0) < 0)
		*text = '\0';
	return text;
}

/* Returns its output and errors as one text. */
static char *run_reporter(const struct feed *feed, const struct frame *frame, char *const *options,
			  char *const *environment)
{
	char *from = xasprintf("--from=%" PRIu64 "ns", frame->from_ns);
	VECTOR(char *) words = {0};
	int output_fd = memfd_create("report", MFD_CLOEXEC);
	posix_spawn_file_actions_t actions;
	pid_t child;

	VECTOR_PUSH(&words, feed->reporter);
	VECTOR_PUSH(&words, from);
	while (*options)
		VECTOR_PUSH(&words, *options++);
	VECTOR_PUSH(&words, "-");
	VECTOR_PUSH(&words, NULL);
	lseek(frame->profile_fd, 0, SEEK_SET);
	posix_spawn_file_actions_init(&actions);
	int error = posix_spawn_file_actions_adddup2(&actions, frame->profile_fd, STDIN_FILENO)
			    ?: posix_spawn_file_actions_adddup2(&actions, output_fd, STDOUT_FILENO)
			    ?: posix_spawn_file_actions_adddup2(&actions, output_fd, STDERR_FILENO)
			    ?: posix_spawn(&child, feed->reporter, &actions, NULL, words.items,
					   environment);

	if (!error)
		TEMP_FAILURE_RETRY(waitpid(child, NULL, 0));
	char *text = error ? xasprintf("cannot run %s: %s", feed->reporter, strerror(error))
			   : read_all(output_fd);

	posix_spawn_file_actions_destroy(&actions);
	close(output_fd);
	free(words.items);
	free(from);
	return text;
}

char *feed_report(const struct feed *feed, const struct frame *frame, char *const *options,
		  int width)
{
	VECTOR(char *) environment = {0};

	VECTOR_PUSH(&environment, xasprintf("COLUMNS=%d", width));
	for (char **setting = environ; *setting; setting++)
		VECTOR_PUSH(&environment, *setting);
	VECTOR_PUSH(&environment, NULL);
	char *text = run_reporter(feed, frame, options, environment.items);

	free(environment.items[0]);
	free(environment.items);
	return text;
}

/* Of this thread, and of the reporters that have ended. */
static uint64_t spent_ns(void)
{
	struct rusage usage;

	getrusage(RUSAGE_CHILDREN, &usage);
	return clock_ns(CLOCK_THREAD_CPUTIME_ID) +
	       (usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) * NS_PER_S +
	       (usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) * NS_PER_US;
}

static bool write_recent(struct feed *feed, struct frame *frame)
{
	struct facts facts;
	struct launch launch = copy_facts(feed, &facts);
	FILE *out = frame->profile_fd < 0 ? NULL : fdopen(dup(frame->profile_fd), "w");

	frame->end = launch.end;
	frame->from_ns = facts_keep_recent(&facts, feed->window_ns);
	if (out)
		profile_write(out, &facts, &launch);
	facts_free(&facts);
	return out && fclose(out) == 0;
}

static void summarize(const struct feed *feed, struct frame *frame)
{
	char *options[] = {"--format=json", xasprintf("--top=%zu", frame->most_rows), NULL};
	char *text = run_reporter(feed, frame, options, environ);

	frame->summary = json_loads(text, 0, NULL);
	if (!frame->summary)
		frame->problem = *text ? xasprintf("%.*s", (int)strcspn(text, "\n"), text)
				       : xstrdup("qprof-dump ended without a report");
	free(text);
	free(options[1]);
}

struct frame feed_take(struct feed *feed, size_t most_rows)
{
	uint64_t begin_ns = spent_ns();
	struct frame frame = {memfd_create("profile", MFD_CLOEXEC), .most_rows = most_rows};

	if (write_recent(feed, &frame))
		summarize(feed, &frame);
	else
		frame.problem = xasprintf("cannot hold a profile in memory: %s", strerror(errno));
	frame.cost_ns = spent_ns() - begin_ns;
	return frame;
}

struct frame feed_complete(const struct feed *feed, const struct frame *frame)
{
	struct frame whole = {fcntl(frame->profile_fd, F_DUPFD_CLOEXEC, 0), frame->from_ns,
			      ALL_ROWS, .end = frame->end};

	summarize(feed, &whole);
	return whole;
}

void frame_free(struct frame *frame)
{
	if (frame->profile_fd >= 0)
		close(frame->profile_fd);
	json_decref(frame->summary);
	free(frame->problem);
	*frame = (struct frame){.profile_fd = -1};
}

static char *unused_path(pid_t pid)
{
	char *path = xasprintf("profile-%d.json", pid);
	struct stat status;

	for (int number = 2; lstat(path, &status) == 0; number++) {
		free(path);
		path = xasprintf("profile-%d_%d.json", pid, number);
	}
	return path;
}

char *feed_save(struct feed *feed)
{
	char *path = unused_path(feed->pid);
	struct output output;
	struct facts facts;
	struct launch launch = copy_facts(feed, &facts);
	int error = output_open(&output, path) ?: output_lease(&output, getpid(), 0);

	/* Nothing more will be added to this file. */
	if (launch.end == END_RUNNING)
		launch.end = END_DETACHED;
	if (!error) {
		error = output_replace(&output, &facts, &launch);
		output_close(&output, false);
	}
	char *message = error ? xasprintf("Cannot write %s: %s", path, strerror(error))
			      : xasprintf("Saved; read it with: qprof-dump %s", output.shown_path);

	if (output.locked_fd >= 0)
		close(output.locked_fd);
	free(output.path);
	free(output.shown_path);
	facts_free(&facts);
	free(path);
	return message;
}
