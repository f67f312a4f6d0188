/* From a path to a checked profile. */
#include "dump/model/0-recognize/recognize.h"
#include "dump/profile/library_calls.h"
#include "dump/profile/named_groups.h"
#include "dump/profile/reader.h"
#include "dump/profile/utf8.h"
#include "lib/common/lease.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

/* Leaves room for the largest profile to be indented. */
#define MAX_FILE_BYTES ((size_t)384 << 20)
#define READ_BYTES (256U << 10)

#define SAMPLER_POLL_US 5000
#define SAMPLER_NOTICE_POLLS 200
#define SAMPLER_PATIENCE_POLLS 6000

typedef VECTOR(char) text_buffer;

static bool check_header(const struct document *document, struct problem *problem)
{
	const json_t *root = document->root;
	const char *format = json_string_value(json_object_get(root, "format"));
	struct value version = field(root, "version");

	if (!format || strcmp(format, PROFILE_FORMAT) != 0)
		return problem_set(problem, "not a qprof profile: %s",
				   json_object_get(root, "ledger")
					   ? "it is a summary that qprof-dump wrote"
					   : "it lacks \"format\": \"qprof\"");
	if (version.type != VALUE_INTEGER || version.number < 1)
		return problem_set(problem, "inconsistent profile: it has no valid version");
	if (version.number > PROFILE_VERSION)
		return problem_set(problem,
				   "format version %" PRId64 " is newer than this qprof-dump "
				   "reads (%d): use a newer release",
				   version.number, PROFILE_VERSION);
	if (document->table_problem.found)
		return problem_set(problem, "%s", document->table_problem.text);
	if (!json_object_get(root, "run") || !document->snapshots.present)
		return problem_set(problem, "inconsistent profile: it lacks run or snapshots");
	return true;
}

/* Names what a profile was turned into, if its first bytes tell. */
static bool check_encoding(const char *text, size_t length, struct problem *problem)
{
#define SIGNATURE(offset, bytes, cause)                                                            \
	{                                                                                          \
		offset, sizeof(bytes) - 1, bytes, cause                                            \
	}
#define COMPRESSED(bytes, tool)                                                                    \
	SIGNATURE(0, bytes,                                                                        \
		  "compressed with " tool ", and only gzip is read: try " tool                     \
		  " -dc FILE | qprof-dump -")
#define WIDE(bytes, code)                                                                          \
	SIGNATURE(0, bytes,                                                                        \
		  "saved as " code ", not UTF-8: try iconv -f " code                               \
		  " -t UTF-8 FILE | qprof-dump -")
	static const struct {
		size_t offset, length;
		const char *bytes, *cause;
	} signatures[] = {
		COMPRESSED("\x28\xb5\x2f\xfd", "zstd"),
		COMPRESSED("\xfd\x37zXZ", "xz"),
		COMPRESSED("\x5d\0\0", "lzma"),
		COMPRESSED("BZh", "bzip2"),
		COMPRESSED("\x04\x22\x4d\x18", "lz4"),
		COMPRESSED("LZIP", "lzip"),
		COMPRESSED("\x1f\x9d", "compress"),
		SIGNATURE(0, "\x1f\x8b", "gzipped twice: try gzip -dc FILE | qprof-dump -"),
		SIGNATURE(0, "PK\3\4", "a zip archive: unpack the profile first"),
		SIGNATURE(0, "7z\xbc\xaf", "a 7z archive: unpack the profile first"),
		SIGNATURE(257, "ustar\0", "a tar archive: unpack the profile first"),
		SIGNATURE(257, "ustar  \0", "a tar archive: unpack the profile first"),
		WIDE("\xff\xfe\0\0", "UTF-32"),
		WIDE("\0\0\xfe\xff", "UTF-32"),
		WIDE("\xff\xfe", "UTF-16"),
		WIDE("\xfe\xff", "UTF-16"),
		WIDE("{\0\0\0", "UTF-32LE"),
		WIDE("{\0", "UTF-16LE"),
		WIDE("\0{", "UTF-16BE"),
	};
#undef WIDE
#undef COMPRESSED
#undef SIGNATURE

	for (size_t i = 0; i < ARRAY_LENGTH(signatures); i++)
		if (length >= signatures[i].offset + signatures[i].length &&
		    memcmp(text + signatures[i].offset, signatures[i].bytes,
			   signatures[i].length) == 0)
			return problem_set(problem, "it is %s", signatures[i].cause);
	return true;
}

struct profile *profile_parse(char *text, size_t length, const char *path, struct problem *problem)
{
	struct profile *profile = xcalloc(1, sizeof(*profile));
	struct problem cause = {0};
	struct reader reader = {profile, &cause, "top level", PROFILE_NONE};
	struct document document = {0};

	profile->path = profile_keep_string(profile, path, strlen(path));
	if (check_encoding(text, length, &cause))
		utf8_repair(text, length);
	if (!cause.found && document_parse(&document, text, length, &cause) &&
	    check_header(&document, &cause)) {
		read_run(&reader, document.root);
		read_processes(&reader, document.root);
		read_tables(&reader, &document);
		complete_processes(&reader);
		read_stages(&reader, document.root);
		read_series(&reader, &document);
	}
	document_free(&document);
	if (!cause.found) {
		profile_find_futex_locks(profile);
		profile_group_by_names(profile);
		profile_recognize(profile);
		return profile;
	}
	problem_set(problem, "%s: %s", path, cause.text);
	profile_free(profile);
	return NULL;
}

/* Returns why the file could not be read, or NULL. zlib passes plain text through. */
static const char *read_text_through(gzFile file, text_buffer *text)
{
	int bytes;
	int error;

	do {
		text->items = vector_reserve(text->items, &text->capacity,
					     text->count + READ_BYTES + 1, 1);
		bytes = gzread(file, text->items + text->count, READ_BYTES);
		text->count += bytes > 0 ? (size_t)bytes : 0;
	} while (bytes > 0 && text->count <= MAX_FILE_BYTES);
	text->items[text->count] = '\0';
	gzerror(file, &error);
	if (error == Z_ERRNO)
		return strerror(errno);
	if (error != Z_OK)
		return error == Z_BUF_ERROR ? "truncated gzip data" : "damaged gzip data";
	return text->count > MAX_FILE_BYTES ? "too large: over 384 MB" : NULL;
}

static struct profile *load_descriptor(int descriptor, const char *name, struct problem *problem)
{
	gzFile file = gzdopen(dup(descriptor), "rb");
	text_buffer text = {0};
	const char *failure = file ? read_text_through(file, &text) : strerror(errno);
	struct profile *profile = NULL;

	if (failure)
		problem_set(problem, "%s: %s", name, failure);
	else
		profile = profile_parse(text.items, text.count, name, problem);
	gzclose(file);
	free(text.items);
	return profile;
}

static bool is_checkpoint_of_dead_program(const struct profile *profile)
{
	char host[256] = "";

	gethostname(host, sizeof(host) - 1);
	if (profile->run.end != END_RUNNING ||
	    (*profile->run.host && strcmp(profile->run.host, host) != 0))
		return false;
	FOR_EACH (process, &profile->processes)
		if (process->running && process_is_alive(process->pid))
			return false;
	return true;
}

static bool was_replaced(int descriptor, const char *path)
{
	struct stat opened;
	struct stat named;

	return fstat(descriptor, &opened) == 0 && stat(path, &named) == 0 &&
	       opened.st_ino != named.st_ino;
}

/* Polls, since the sampler may have been stopped. Returns false once patience has run out. */
static bool pause_for_sampler(int *polls)
{
	if (++*polls == SAMPLER_NOTICE_POLLS)
		fputs("qprof-dump: waiting for the final profile to be written\n", stderr);
	usleep(SAMPLER_POLL_US);
	return *polls < SAMPLER_PATIENCE_POLLS;
}

/* Returns whether the path has a newer profile than this checkpoint. */
static bool wait_for_replacement(int descriptor, const char *path, int *polls)
{
	while (flock(descriptor, LOCK_SH | LOCK_NB) != 0 && errno == EWOULDBLOCK &&
	       pause_for_sampler(polls))
		;
	return ++*polls < SAMPLER_PATIENCE_POLLS && was_replaced(descriptor, path);
}

/* Waits while a run that has ended has yet to write anything there. */
static struct lease_view wait_for_first_write(const char *path, int *polls)
{
	char *resolved = realpath(path, NULL);
	struct lease_view lease;
	struct stat status;

	do
		lease = lease_inspect(resolved ? resolved : path);
	while (lease.state == LEASE_ENDING &&
	       (stat(path, &status) != 0 || lease_is_newer(&lease, &status)) &&
	       pause_for_sampler(polls));
	free(resolved);
	return lease;
}

static const char *describe_latest_run(const struct lease_view *lease)
{
	return lease->state == LEASE_ABANDONED
		       ? "the latest run failed to write its profile"
		       : "the latest run is still going, and has written no profile yet (qprof "
			 "snapshot PID asks for one)";
}

static void warn_if_older(struct profile *profile, int descriptor, const struct lease_view *lease)
{
	struct stat status;

	if (fstat(descriptor, &status) != 0 || !lease_is_newer(lease, &status))
		return;

	char *text = xasprintf("this profile is of an earlier run: %s", describe_latest_run(lease));

	fprintf(stderr, "qprof-dump: %s: %s\n", profile->path, text);
	VECTOR_PUSH(&profile->warnings,
		    {"earlier_run", profile_keep_string(profile, text, strlen(text)), 0});
	free(text);
}

static struct profile *load_latest(const char *path, struct problem *problem)
{
	for (int polls = 0;;) {
		/* Before the file is opened, since the lease goes once the file is replaced. */
		struct lease_view lease = wait_for_first_write(path, &polls);
		int descriptor = open(path, O_RDONLY | O_CLOEXEC);

		if (descriptor < 0) {
			problem_set(problem, "%s: %s", path,
				    errno == ENOENT && lease.state != LEASE_NONE
					    ? describe_latest_run(&lease)
					    : strerror(errno));
			return NULL;
		}
		struct profile *profile = load_descriptor(descriptor, path, problem);
		bool superseded = profile && is_checkpoint_of_dead_program(profile) &&
				  wait_for_replacement(descriptor, path, &polls);

		if (profile && !superseded)
			warn_if_older(profile, descriptor, &lease);
		close(descriptor);
		if (!superseded)
			return profile;
		profile_free(profile);
	}
}

/* qprof 0.1 began each run by writing one. */
static bool is_placeholder(const struct profile *profile)
{
	return profile->run.end == END_RUNNING && !profile->snapshots.count &&
	       !profile->threads.count;
}

struct profile *profile_load(const char *path, struct problem *problem)
{
	struct profile *profile = strcmp(path, "-") == 0
					  ? load_descriptor(STDIN_FILENO, "standard input", problem)
					  : load_latest(path, problem);

	if (!profile || !is_placeholder(profile))
		return profile;
	problem_set(problem,
		    "%s: holds no data: its run is still going, or failed to write its profile",
		    profile->path);
	profile_free(profile);
	return NULL;
}
