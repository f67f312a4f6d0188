#include "dedicated/serve/settings.h"

#include "lib/common/memory.h"

#include <err.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>

#define MAX_RATE_HZ 50000

bool parse_duration(const char *text, uint64_t *duration_ns)
{
	static const struct {
		const char *suffix;
		double ns;
	} units[] = {{"", 1e9},  {"ns", 1},   {"us", 1e3},  {"ms", 1e6},
		     {"s", 1e9}, {"m", 60e9}, {"h", 3600e9}};
	char *suffix;
	double number = strtod(text, &suffix);

	for (size_t i = 0; suffix != text && i < ARRAY_LENGTH(units); i++) {
		if (strcmp(suffix, units[i].suffix) == 0 && number >= 0 &&
		    number * units[i].ns < 1e18) {
			*duration_ns = (uint64_t)(number * units[i].ns);
			return true;
		}
	}
	return false;
}

bool parse_count(const char *text, int low, int high, int *count)
{
	char *end;
	long number = strtol(text, &end, 10);

	if (end == text || *end || number < low || number > high)
		return false;
	*count = (int)number;
	return true;
}

static const char *variable(const char *name)
{
	const char *value = getenv(name);

	return value && *value ? value : NULL;
}

static bool read_count(const char *name, const char *option, int low, int high, int *count)
{
	if (!variable(name) || parse_count(variable(name), low, high, count))
		return true;
	warnx("%s (%s) must be a whole number from %d to %d, not '%s'", option, name, low, high,
	      variable(name));
	return false;
}

static bool read_duration(const char *name, const char *option, uint64_t *duration_ns)
{
	if (!variable(name) || parse_duration(variable(name), duration_ns))
		return true;
	warnx("%s (%s) must be a time such as 500ms, 10s or 2m, not '%s'", option, name,
	      variable(name));
	return false;
}

static bool read_switch(const char *name, bool otherwise)
{
	return variable(name) ? strcmp(variable(name), "0") != 0 : otherwise;
}

/* A batch script under Slurm has SLURM_PROCID too, but no step. */
static int read_rank(void)
{
	static const char *const names[] = {"OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK",
					    "MV2_COMM_WORLD_RANK", "PALS_RANKID"};
	int rank = -1;

	for (size_t i = 0; i < ARRAY_LENGTH(names); i++) {
		if (variable(names[i]) && parse_count(variable(names[i]), 0, INT_MAX, &rank))
			return rank;
	}
	if (variable("SLURM_STEP_NUM_TASKS") && variable("SLURM_PROCID"))
		parse_count(variable("SLURM_PROCID"), 0, INT_MAX, &rank);
	return rank;
}

bool settings_read(struct settings *settings)
{
	int divisor;

	*settings = (struct settings){
		.output = variable("QPROF_OUTPUT"),
		.rank = read_rank(),
		.paused = read_switch("QPROF_PAUSED", false),
		.events = read_switch("QPROF_EVENTS", false),
		.stacks = read_switch("QPROF_STACKS", true),
		.quiet = read_switch("QPROF_QUIET", false),
	};
	if (!settings->output)
		settings->output = settings->rank < 0 ? "profile.json" : "profile.%r.json";
	return read_count("QPROF_DEDICATE", "--dedicate", 0, 1024, &settings->dedicate) &&
	       read_count("QPROF_RATE", "--rate", 1, MAX_RATE_HZ, &settings->rate_hz) &&
	       read_count("QPROF_ALLOC_DIVISOR", "--alloc-divisor", 1, 1000000, &divisor) &&
	       read_duration("QPROF_DELAY", "--delay", &settings->delay_ns) &&
	       read_duration("QPROF_DURATION", "--duration", &settings->duration_ns);
}

char *settings_output_path(const struct settings *settings, pid_t pid)
{
	char *path = NULL;
	size_t bytes;
	FILE *out = open_memstream(&path, &bytes);
	struct utsname system = {0};

	uname(&system);
	for (const char *at = settings->output; *at; at++) {
		switch (*at == '%' && at[1] && strchr("phr%", at[1]) ? *++at : '\0') {
		case 'p':
			fprintf(out, "%d", pid);
			break;
		case 'h':
			fputs(system.nodename, out);
			break;
		case 'r':
			fprintf(out, "%d", settings->rank < 0 ? 0 : settings->rank);
			break;
		default:
			fputc(*at, out);
		}
	}
	fclose(out);
	return path;
}
