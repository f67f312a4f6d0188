#include "dump/drill/source.h"

#include "dump/profile/utf8.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#define MAX_SOURCE_BYTES (32 << 20)
#define MAX_LINE_BYTES 400
#define TAB_WIDTH 4

static char *locate(const char *path, const char *directory)
{
	struct stat status;

	for (const char *end = path; directory && end; end = strchr(end + 1, '/')) {
		char *candidate = xasprintf("%s/%s", directory, end);

		if (stat(candidate, &status) == 0)
			return candidate;
		free(candidate);
		if (!*end)
			break;
	}
	return xstrdup(path);
}

static char *tidy(const char *line, size_t length)
{
	char text[MAX_LINE_BYTES + TAB_WIDTH];
	size_t used = 0;

	while (length > 0 && (line[length - 1] == '\n' || line[length - 1] == '\r'))
		length--;
	for (size_t i = 0; i < length && used < MAX_LINE_BYTES; i++) {
		do
			text[used++] = line[i] == '\t' ? ' ' : line[i];
		while (line[i] == '\t' && used % TAB_WIDTH != 0);
	}
	text[used] = '\0';
	utf8_make_printable(text, used);
	return xstrdup(text);
}

/* The path comes from the profile: a device or a pipe is not even opened. */
static const char *read_lines(struct source *source, const char *path, int64_t started_unix_s)
{
	struct stat status;

	if (stat(path, &status) != 0)
		return strerror(errno);
	if (!S_ISREG(status.st_mode) || status.st_size > MAX_SOURCE_BYTES)
		return "not a regular file of at most 32 MB";
	FILE *file = fopen(path, "re");

	if (!file)
		return strerror(errno);
	char *text = xcalloc((size_t)status.st_size + 1, 1);
	const char *end = text + fread(text, 1, (size_t)status.st_size, file);

	for (const char *line = text, *stop; line < end; line = stop + 1) {
		stop = memchr(line, '\n', (size_t)(end - line)) ?: end;
		VECTOR_PUSH(&source->lines, tidy(line, (size_t)(stop - line)));
	}
	source->changed = started_unix_s > 0 && status.st_mtime > started_unix_s;
	free(text);
	fclose(file);
	return NULL;
}

struct source source_read(const struct profile *profile, int32_t file, const char *directory)
{
	struct source source = {0};

	if (file < 0)
		return (struct source){.error = "its file is not known"};
	char *path = locate(file_path(profile, file), directory);

	source.error = read_lines(&source, path, profile->run.started_unix_s);
	free(path);
	return source;
}

void source_free(struct source *source)
{
	FOR_EACH (line, &source->lines)
		free(*line);
	free(source->lines.items);
}

const char *source_line(const struct source *source, int64_t line)
{
	return line >= 1 && (size_t)line <= source->lines.count ? source->lines.items[line - 1]
								: NULL;
}
