/* Loads any bytes as a profile, and writes every format from those that are accepted. */
#include "dump/formats.h"

#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length);

static void write_every_format(const struct view *view, const struct options *options)
{
	struct analysis *analysis = analysis_run(view);
	FILE *out = fopen("/dev/null", "we");

	for (const struct format *format = formats; format->name; format++)
		format->write(out, analysis, options, &(struct problem){0});
	fclose(out);
	analysis_free(analysis);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length)
{
	char *text = memcpy(xcalloc(length + 1, 1), bytes, length);
	const char *change = "main=2";
	struct options options = {.all = length % 2, .what_if = {&change, length % 3 == 0, 1}};
	struct problem problem = {0};
	struct profile *profile = profile_parse(text, length, "fuzz.json", &problem);
	struct view view;

	if (profile && length % 5 == 0)
		profile_declare_spin(profile, "work", &(struct problem){0});
	if (profile && view_open(&view, profile, &options.selection, &problem)) {
		write_every_format(&view, &options);
		view_close(&view);
	}
	profile_free(profile);
	free(text);
	return 0;
}
