#include "dump/output.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static bool is_an_input(const struct stat *target, const struct options *options)
{
	struct stat input;

	FOR_EACH (path, &options->paths)
		if (stat(*path, &input) == 0 && input.st_dev == target->st_dev &&
		    input.st_ino == target->st_ino)
			return true;
	return false;
}

bool output_open(struct output *output, const char *path, const struct options *options,
		 struct problem *problem)
{
	struct stat target;

	*output = (struct output){.stream = stdout, .name = "standard output"};
	if (!path || strcmp(path, "-") == 0)
		return true;
	bool exists = stat(path, &target) == 0;

	if (exists && is_an_input(&target, options))
		return problem_set(problem, "%s: the report would overwrite the profile", path);
	output->name = path;
	if (exists && !S_ISREG(target.st_mode)) {
		output->stream = fopen(path, "we");
	} else {
		output->path = realpath(path, NULL) ?: xstrdup(path);
		output->temporary = xasprintf("%s.%d.tmp", output->path, getpid());
		output->stream = fopen(output->temporary, "wxe");
	}
	if (output->stream) {
		if (exists && output->temporary)
			fchmod(fileno(output->stream), target.st_mode & ACCESSPERMS);
		return true;
	}
	problem_set(problem, "%s: %s", path, strerror(errno));
	free(output->path);
	free(output->temporary);
	return false;
}

bool output_close(struct output *output, struct problem *problem)
{
	bool failed = fflush(output->stream) != 0 || ferror(output->stream);

	if (output->stream != stdout && fclose(output->stream) != 0)
		failed = true;
	if (output->temporary && !failed && !problem->found)
		failed = rename(output->temporary, output->path) != 0;
	if (failed)
		problem_set(problem, "%s: %s", output->name, strerror(errno));
	if (output->temporary && problem->found)
		unlink(output->temporary);
	free(output->path);
	free(output->temporary);
	return !problem->found;
}
