#include "dedicated/serve/saving.h"

#include "dedicated/serve/events.h"
#include "dedicated/serve/inherited.h"
#include "dedicated/serve/shell.h"

#include <err.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <sys/param.h>
#include <unistd.h>

#define CHECKPOINT_NS (10 * NS_PER_S)
/* The pause after a checkpoint is at least this many times what it cost. */
#define CHECKPOINT_SPACING 20
/* And this many, or 0.2% of a CPU, once that risks no more than a third of the run. */
#define THRIFTY_SPACING 500

void answer_client(int fd, enum answer answer, const char *text)
{
	char bytes[ANSWER_BYTES];
	int length = snprintf(bytes, sizeof(bytes), "%c%s", answer, text);

	send(fd, bytes, length < ANSWER_BYTES ? length : ANSWER_BYTES - 1, MSG_NOSIGNAL);
	close(fd);
}

void saving_begin(struct saving *saving, int events_fd, const struct settings *settings,
		  struct recording *recording, struct output *output, struct launch *launch)
{
	*saving = (struct saving){.settings = settings,
				  .recording = recording,
				  .output = output,
				  .launch = launch,
				  .written_fd = eventfd(0, EFD_CLOEXEC),
				  .checkpoint_ns = now_ns() + CHECKPOINT_NS};
	events_add(events_fd, saving->written_fd, SOURCE_WRITER, 0);
}

static void want_write(struct saving *saving, int fd, bool is_launcher)
{
	saving->writes_wanted = saving->writes_begun + 1;
	if (fd >= 0)
		VECTOR_PUSH(&saving->waiters, {fd, saving->writes_wanted, is_launcher});
}

void saving_request(struct saving *saving, int fd)
{
	want_write(saving, fd, false);
}

void saving_request_farewell(struct saving *saving, int fd)
{
	want_write(saving, fd, true);
	saving->farewell_write = saving->writes_wanted;
}

void saving_request_checkpoint(struct saving *saving)
{
	uint64_t snapshots = 0;

	pthread_mutex_lock(&saving->recording->lock);
	for (int seat = 0; seat < SEAT_COUNT; seat++)
		snapshots += saving->recording->facts.snapshots[seat];
	pthread_mutex_unlock(&saving->recording->lock);
	if (snapshots)
		want_write(saving, -1, false);
	saving->checkpoint_ns = now_ns() + CHECKPOINT_NS;
}

static void *write_profile(void *argument)
{
	struct saving *saving = argument;
	struct facts copy;
	uint64_t begin_cpu_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);

	pthread_mutex_lock(&saving->recording->lock);

	struct facts *facts = recording_settle(saving->recording, saving->is_final ? NULL : &copy);

	pthread_mutex_unlock(&saving->recording->lock);
	saving->write_error = output_replace(saving->output, facts, saving->launch);
	if (facts == &copy)
		facts_free(&copy);
	saving->write_cpu_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID) - begin_cpu_ns;
	eventfd_write(saving->written_fd, 1);
	return NULL;
}

static void begin_write(struct saving *saving)
{
	saving->is_writing = true;
	saving->writes_wanted = ++saving->writes_begun;
	saving->has_writer = pthread_create(&saving->writer, NULL, write_profile, saving) == 0;
	if (!saving->has_writer)
		write_profile(saving);
}

void saving_advance(struct saving *saving, pid_t living)
{
	if (saving->is_writing)
		return;
	if (living)
		output_follow(saving->output, living);
	if (now_ns() >= saving->checkpoint_ns)
		saving_request_checkpoint(saving);
	if (saving->writes_wanted != saving->writes_begun)
		begin_write(saving);
}

void saving_begin_final(struct saving *saving, enum run_end end, int status)
{
	saving->launch->end = end;
	saving->launch->status = status;
	saving->is_final = true;
	begin_write(saving);
}

void saving_cancel(struct saving *saving)
{
	saving->is_final = true;
	output_cancel(saving->output);
	warnx("the program did not start, so no profile was written");
	for (size_t i = 0; i < saving->waiters.count; i++)
		answer_client(saving->waiters.items[i].fd,
			      saving->waiters.items[i].is_launcher ? ANSWER_LAST : ANSWER_FAILED,
			      saving->waiters.items[i].is_launcher ? ""
								   : "the program did not run");
	saving->waiters.count = 0;
}

static char *describe_write(const struct saving *saving, const char *path)
{
	char *word = shell_word(path);
	char *text = saving->write_error
			     ? xasprintf("cannot write %s: %s", word, strerror(saving->write_error))
			     : xasprintf("%s; read it with: qprof-dump %s",
					 saving->is_final ? "wrote the profile"
							  : "wrote the profile so far",
					 word);

	free(word);
	return text;
}

static void tell_of_ranks(const struct saving *saving)
{
	char *all = shell_wildcard(saving->settings->output);

	warnx("each rank writes a profile; read them together with: qprof-dump %s", all);
	free(all);
}

static void tell_user(struct saving *saving, bool run_is_over)
{
	const struct settings *settings = saving->settings;
	bool is_news = saving->write_error &&
		       (run_is_over || saving->write_error != saving->reported_error);
	bool wants_hint = run_is_over && !settings->quiet && !saving->output->stream &&
			  (strcmp(saving->launch->mode, "linked") != 0 || isatty(STDERR_FILENO));

	/* One line for a whole job, however many ranks it has. */
	if (wants_hint && !is_news && settings->rank >= 0 && strstr(settings->output, "%r") &&
	    !saving->output->has_moved) {
		if (settings->rank == 0)
			tell_of_ranks(saving);
	} else if (is_news || wants_hint) {
		char *text = describe_write(saving, saving->output->shown_path);

		warnx("%s%s", text,
		      run_is_over && !saving->is_final && !is_news
			      ? "\nqprof: the program left processes running; it is rewritten when "
				"they end"
			      : "");
		free(text);
	}
	saving->reported_error = saving->write_error;
}

static uint64_t next_checkpoint_ns(struct saving *saving)
{
	uint64_t time_ns = now_ns();

	pthread_mutex_lock(&saving->recording->lock);

	uint64_t start_ns = saving->recording->facts.start_ns;

	pthread_mutex_unlock(&saving->recording->lock);

	uint64_t thrifty_ns =
		start_ns ? MIN(THRIFTY_SPACING * saving->write_cpu_ns, (time_ns - start_ns) / 2)
			 : 0;

	return time_ns +
	       MAX(MAX(CHECKPOINT_NS, thrifty_ns), CHECKPOINT_SPACING * saving->write_cpu_ns);
}

static void answer_waiters(struct saving *saving)
{
	char *text = describe_write(saving, saving->output->path);
	size_t kept = 0;

	for (size_t i = 0; i < saving->waiters.count; i++) {
		struct waiter waiter = saving->waiters.items[i];

		if (waiter.write_number > saving->writes_begun && !saving->is_final)
			saving->waiters.items[kept++] = waiter;
		else if (saving->write_error)
			answer_client(waiter.fd, ANSWER_FAILED, waiter.is_launcher ? "" : text);
		else if (waiter.is_launcher)
			answer_client(waiter.fd, saving->is_final ? ANSWER_LAST : ANSWER_DONE,
				      saving->output->shown_path);
		else
			answer_client(waiter.fd, ANSWER_DONE, text);
	}
	saving->waiters.count = kept;
	free(text);
}

void saving_finish(struct saving *saving)
{
	bool run_is_over = saving->is_final || saving->writes_begun == saving->farewell_write;
	eventfd_t count;

	eventfd_read(saving->written_fd, &count);
	if (saving->has_writer)
		pthread_join(saving->writer, NULL);
	saving->is_writing = false;
	saving->checkpoint_ns = next_checkpoint_ns(saving);
	if (saving->is_final)
		output_close(saving->output, saving->write_error);
	tell_user(saving, run_is_over);
	/* Whoever reads it should not have to wait for the sampler of the program's daemons. */
	if (run_is_over)
		inherited_drop(STDERR_FILENO);
	answer_waiters(saving);
}

void saving_send_heartbeats(const struct saving *saving)
{
	for (size_t i = 0; i < saving->waiters.count; i++)
		send(saving->waiters.items[i].fd, &(char){ANSWER_HEARTBEAT}, 1, MSG_NOSIGNAL);
}
