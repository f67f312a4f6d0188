#include "dedicated/serve/saving.h"

#include "dedicated/cli/scale.h"
#include <err.h>
#include <errno.h>
#include <fcntl.h>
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

void saving_request(struct server *server, int fd, bool is_launcher)
{
	server->writes_wanted = server->writes_begun + 1;
	if (fd >= 0)
		VECTOR_PUSH(&server->waiters, {fd, server->writes_wanted, is_launcher});
}

static void *write_profile(void *argument)
{
	struct server *server = argument;
	struct facts copy;
	uint64_t begin_cpu_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);

	pthread_mutex_lock(&server->recording.lock);

	struct facts *facts = recording_settle(&server->recording, server->is_final ? NULL : &copy);

	pthread_mutex_unlock(&server->recording.lock);
	server->write_error = output_replace(&server->output, facts, &server->launch);
	if (facts == &copy)
		facts_free(&copy);
	server->write_cpu_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID) - begin_cpu_ns;
	eventfd_write(server->written_fd, 1);
	return NULL;
}

void saving_advance(struct server *server, bool is_final)
{
	if (server->is_writing || server->is_final ||
	    (!is_final && server->writes_wanted == server->writes_begun))
		return;
	if (is_final) {
		samplers_stop(&server->samplers);
		server->launch.end = server->end;
		server->launch.status = server->status;
	}
	server->is_final = is_final;
	server->is_writing = true;
	server->writes_wanted = ++server->writes_begun;
	errno = pthread_create(&server->writer, NULL, write_profile, server);
	server->has_writer = !errno;
	if (!server->has_writer)
		write_profile(server);
}

/* A name with anything unusual in it is quoted, so that the command can be pasted. */
static char *shell_word(const char *text)
{
	static const char plain[] =
		"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+./";
	char *word = NULL;
	size_t bytes;

	if (!text[strspn(text, plain)])
		return xstrdup(text);

	FILE *out = open_memstream(&word, &bytes);

	fputc('\'', out);
	for (; *text; text++) {
		if (*text == '\'')
			fputs("'\\''", out);
		else
			fputc((unsigned char)*text < ' ' ? '?' : *text, out);
	}
	fputc('\'', out);
	fclose(out);
	return word;
}

static char *describe_write(const struct server *server, const char *path)
{
	char *word = shell_word(path);
	char *text = server->write_error
			     ? xasprintf("cannot write %s: %s", word, strerror(server->write_error))
			     : xasprintf("%s; read it with: qprof-dump %s",
					 server->is_final ? "wrote the profile"
							  : "wrote the profile so far",
					 word);

	free(word);
	return text;
}

static void tell_of_ranks(const struct server *server)
{
	char *all = output_wildcard(server->settings.output);

	warnx("each rank writes a profile; read them together with: qprof-dump %s", all);
	free(all);
}

static void tell_user(struct server *server, bool run_is_over)
{
	bool is_news = server->write_error &&
		       (run_is_over || server->write_error != server->reported_error);
	bool wants_hint = run_is_over && !server->settings.quiet && !server->output.stream &&
			  (strcmp(server->launch.mode, "record") == 0 || isatty(STDERR_FILENO));

	/* One line for a whole job, however many ranks it has. */
	if (wants_hint && !is_news && server->settings.rank >= 0 &&
	    strstr(server->settings.output, "%r")) {
		if (server->settings.rank == 0)
			tell_of_ranks(server);
	} else if (is_news || wants_hint) {
		char *text = describe_write(server, server->shown_path);

		warnx("%s%s", text,
		      run_is_over && !server->is_final && !is_news
			      ? "\nqprof: the program left processes running; it is rewritten when "
				"they end"
			      : "");
		free(text);
	}
	server->reported_error = server->write_error;
}

/* Whoever reads the program's standard error should not have to wait for its daemons' sampler. */
static void let_go_of_stderr(void)
{
	int null = open("/dev/null", O_WRONLY | O_CLOEXEC);

	dup2(null, STDERR_FILENO);
	close(null);
}

static uint64_t next_checkpoint_ns(struct server *server)
{
	uint64_t time_ns = now_ns();

	pthread_mutex_lock(&server->recording.lock);

	uint64_t start_ns = server->recording.facts.start_ns;

	pthread_mutex_unlock(&server->recording.lock);

	uint64_t thrifty_ns =
		start_ns ? MIN(THRIFTY_SPACING * server->write_cpu_ns, (time_ns - start_ns) / 2)
			 : 0;

	return time_ns +
	       MAX(MAX(CHECKPOINT_NS, thrifty_ns), CHECKPOINT_SPACING * server->write_cpu_ns);
}

void saving_finish(struct server *server)
{
	eventfd_t count;
	size_t kept = 0;

	eventfd_read(server->written_fd, &count);
	if (server->has_writer)
		pthread_join(server->writer, NULL);
	server->is_writing = false;
	server->checkpoint_ns = next_checkpoint_ns(server);

	bool run_is_over = server->is_final || server->writes_begun == server->farewell_write;
	char *text = describe_write(server, server->output.path);

	tell_user(server, run_is_over);
	if (run_is_over)
		let_go_of_stderr();
	for (size_t i = 0; i < server->waiters.count; i++) {
		struct waiter waiter = server->waiters.items[i];

		if (waiter.write_number > server->writes_begun && !server->is_final)
			server->waiters.items[kept++] = waiter;
		else if (waiter.is_launcher)
			answer_client(waiter.fd, server->is_final ? ANSWER_LAST : ANSWER_DONE, "");
		else
			answer_client(waiter.fd, server->write_error ? ANSWER_FAILED : ANSWER_DONE,
				      text);
	}
	server->waiters.count = kept;
	free(text);
}

void saving_send_heartbeats(const struct server *server)
{
	for (size_t i = 0; i < server->waiters.count; i++)
		send(server->waiters.items[i].fd, &(char){ANSWER_HEARTBEAT}, 1, MSG_NOSIGNAL);
}
