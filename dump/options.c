#include "dump/options.h"

#include "dump/compare/condition.h"
#include "dump/formats.h"

#include <getopt.h>
#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Stores an argument in a field. Returns NULL, or what was expected instead. */
typedef const char *option_parser(void *field, const char *argument);

static const char *parse_flag(void *field, const char *argument)
{
	(void)argument;
	*(bool *)field = true;
	return NULL;
}

static const char *parse_text(void *field, const char *argument)
{
	*(const char **)field = argument;
	return NULL;
}

static const char *parse_list(void *field, const char *argument)
{
	VECTOR_PUSH((string_list *)field, argument);
	return NULL;
}

static const char *parse_condition(void *field, const char *argument)
{
	return condition_is_valid(argument) ? parse_list(field, argument)
					    : "a condition such as 'effective_parallelism<3'";
}

static const char *parse_count(void *field, const char *argument)
{
	char *end;
	long count = strtol(argument, &end, 10);

	if (*end || count < 1 || count > INT_MAX)
		return "a whole number above 0";
	*(int *)field = (int)count;
	return NULL;
}

static const char *parse_cores(void *field, const char *argument)
{
	for (char *end;; argument = end + 1) {
		long cpus = strtol(argument, &end, 10);

		if ((*end && *end != ',') || cpus < 1 || cpus > PROFILE_MAX_CPUS)
			return "numbers of CPUs up to 16384, such as 4,16,64";
		VECTOR_PUSH((index_list *)field, (int32_t)cpus);
		if (!*end)
			return NULL;
	}
}

static const char *parse_work(void *field, const char *argument)
{
	double *work = field;
	char *end;

	work[0] = strtod(argument, &end);
	work[1] = *end == ',' ? strtod(end + 1, &end) : 0;
	if (*end || !(work[0] > 0 && work[1] > 0) || !isnormal(work[1] / work[0]))
		return "two amounts above 0, before and after, such as 210,488";
	return NULL;
}

static const char *parse_time(void *field, const char *argument)
{
	static const struct {
		const char *name;
		double ns;
	} units[] = {{"", 1e9}, {"s", 1e9},  {"ms", 1e6},   {"us", 1e3},
		     {"ns", 1}, {"m", 60e9}, {"min", 60e9}, {"h", 3600e9}};
	char *unit;
	double number = strtod(argument, &unit);

	for (size_t i = 0; i < ARRAY_LENGTH(units); i++) {
		double ns = number * units[i].ns;

		if (unit != argument && strcmp(unit, units[i].name) == 0 && ns >= 0 &&
		    ns < 0x1p62) {
			*(int64_t *)field = (int64_t)(ns + 0.5);
			return NULL;
		}
	}
	return "a time such as 1.5s or 200ms";
}

static const char *parse_length(void *field, const char *argument)
{
	const char *expected = parse_time(field, argument);

	return expected || *(int64_t *)field > 0 ? expected : "a time above 0";
}

static const char *parse_format(void *field, const char *argument)
{
	return format_find(argument) ? parse_text(field, argument) : "a format that --help lists";
}

static const char *parse_color(void *field, const char *argument)
{
	if (strcmp(argument, "auto") != 0 && strcmp(argument, "always") != 0 &&
	    strcmp(argument, "never") != 0)
		return "auto, always or never";
	return parse_text(field, argument);
}

/* Only the profile can tell whether a name that is no metric is an event. */
static const char *parse_weight(void *field, const char *argument)
{
	struct options *options = field;

	options->event = argument;
	for (enum metric metric = 0; metric < METRIC_COUNT; metric++) {
		if (strcmp(argument, metric_name(metric)) == 0) {
			options->weight = metric;
			options->event = NULL;
		}
	}
	return NULL;
}

static const char *parse_sort_key(void *field, const char *argument)
{
	for (enum sort_key key = SORT_SELF; key < SORT_KEY_COUNT; key++) {
		if (strcmp(argument, sort_key_name(key)) == 0) {
			*(enum sort_key *)field = key;
			return NULL;
		}
	}
	return "self, total, busy, wait, blame, calls or name";
}

/* A row with no name is a heading. */
struct option_row {
	const char *name, *argument, *help;
	option_parser *parse;
	size_t offset;
	char letter;
};

#define HEADING(text)                                                                              \
	{                                                                                          \
		.help = (text)                                                                     \
	}
#define OPTION(name, argument, parse, field, help)                                                 \
	{                                                                                          \
		name, argument, help, parse, offsetof(struct options, field), 0                    \
	}
#define FLAG(name, field, help) OPTION(name, NULL, parse_flag, field, help)
#define LETTER(letter, name, argument, parse, field, help)                                         \
	{                                                                                          \
		name, argument, help, parse, offsetof(struct options, field), letter               \
	}

/* clang-format off */
static const struct option_row rows[] = {
	/* apply() takes the options under the first heading to be for one profile only. */
	HEADING("More detail, for one profile"),
	FLAG("functions", functions, "functions by normalized time"),
	FLAG("top-down", top_down, "the tree of callees, with waits as leaves"),
	FLAG("bottom-up", bottom_up, "where time is spent, then the tree of its callers"),
	FLAG("containment", containment, "each function once, under its dominator"),
	FLAG("graph", graph, "callers and callees, with locks and threads"),
	FLAG("modules", modules, "time by executable and library"),
	FLAG("objects", objects, "each lock, condition and barrier in full"),
	FLAG("processes", processes, "each process's arguments, start, end and busy time"),
	FLAG("threads", threads, "time in each state, by group and by thread"),
	FLAG("priorities", priorities, "time in each state, by nice value"),
	FLAG("stages", stages, "the stages side by side, and the triggers"),
	FLAG("cpus", cpus, "each CPU's totals and timeline; switches, migrations"),
	FLAG("events", events, "page faults, allocations and qprof_count()"),
	FLAG("regions", regions, "OpenMP regions"),
	FLAG("io", io, "sleeps, I/O and other waits in the kernel"),
	FLAG("parallelism", parallelism, "histograms, and bounds on speed-up"),
	FLAG("trust", trust, "how the profile was taken, and its errors"),
	LETTER('a', "all", NULL, parse_flag, all, "all of the above"),
	OPTION("annotate", "FUNCTION", parse_text, annotate, "its source, with the cost of each line"),
	OPTION("source-dir", "DIR", parse_text, source_dir, "look here first for that source"),
	OPTION("what-if", "NAME=FACTOR", parse_list, what_if,
	       "the run time if a function or lock were that much faster"),
	OPTION("cores", "N,...", parse_cores, cores, "the speed-up and the findings on that many CPUs"),

	HEADING("Selection, for every format"),
	OPTION("from", "TIME", parse_time, selection.from_ns, "start here, such as 1.5s or 200ms"),
	OPTION("to", "TIME", parse_length, selection.to_ns, "end here"),
	OPTION("before-trigger", "N", parse_count, selection.trigger,
	       "only what led up to the Nth qprof_trigger()"),
	OPTION("extent", "TIME", parse_length, selection.extent_ns,
	       "for this long; the default is 200ms"),
	OPTION("stage", "NAME", parse_text, selection.stage, "only this qprof_stage()"),
	OPTION("thread", "REGEX", parse_text, selection.thread, "only these threads, groups or tid"),
	OPTION("object", "REGEX", parse_text, selection.object,
	       "only holding and waiting for these objects"),
	OPTION("focus", "REGEX", parse_text, selection.focus, "only stacks with such a frame"),
	OPTION("ignore", "REGEX", parse_text, selection.ignore, "no stacks with such a frame"),
	OPTION("spin", "FUNCTION", parse_list, spin, "count this busy-wait as spinning, not work"),
	OPTION("wait", "FUNCTION", parse_list, wait, "count time blocked in it as waiting for a lock"),

	HEADING("Comparing; several profiles are otherwise merged"),
	FLAG("diff", diff, "what changed from the first profile to the second"),
	OPTION("work", "A,B", parse_work, work, "with --diff of runs of a fixed length: what each did"),
	FLAG("scaling", scaling, "the speed-up over the runs of qprof record --scale"),
	OPTION("fail-if", "CONDITION", parse_condition, fail_if,
	       "exit with 3 if, say, 'effective_parallelism<3'"),

	HEADING("Output"),
	LETTER('f', "format", "FORMAT", parse_format, format, "see below; the default is text"),
	LETTER('o', "output", "FILE", parse_text, output, "write here, not to standard output"),
	FLAG("per-stage", per_stage, "write a file for each stage, named after -o FILE"),
	{"weight", "WEIGHT", "normalized, cpu, wait, blame, or an event's name", parse_weight, 0, 0},
	OPTION("sort", "KEY", parse_sort_key, sort, "self, total, busy, wait, blame, calls or name"),
	OPTION("top", "N", parse_count, top, "show N rows in each table, or level of a tree"),
	OPTION("color", "WHEN", parse_color, color, "auto, always or never"),
	LETTER('h', "help", NULL, parse_flag, help, "show this help"),
	LETTER('V', "version", NULL, parse_flag, version, "show the version"),
};
/* clang-format on */

#define ROW_COUNT ARRAY_LENGTH(rows)

/* What getopt_long() returns for a row. */
static int row_code(const struct option_row *row)
{
	return row->letter ? row->letter : UCHAR_MAX + 1 + (int)(row - rows);
}

static void describe_rows(struct option *names, char *letters)
{
	*letters++ = ':';
	for (const struct option_row *row = rows; row < rows + ROW_COUNT; row++) {
		if (row->name)
			*names++ = (struct option){row->name, row->argument != NULL, NULL,
						   row_code(row)};
		if (row->letter)
			*letters++ = row->letter;
		if (row->letter && row->argument)
			*letters++ = ':';
	}
}

static bool apply(struct options *options, int code, const char *word, struct problem *problem)
{
	int headings = 0;

	for (const struct option_row *row = rows; row < rows + ROW_COUNT; row++) {
		headings += !row->name;
		if (row_code(row) != code)
			continue;
		if (headings == 1)
			options->detail = row->name;
		const char *expected = row->parse((char *)options + row->offset, optarg);

		if (expected)
			return problem_set(problem, "--%s %s: expected %s", row->name, optarg,
					   expected);
		return true;
	}
	if (code == ':')
		return problem_set(problem, "%s needs a value", word);
	if (optopt > 0 && optopt <= UCHAR_MAX)
		return problem_set(problem, "unknown option -%c; see qprof-dump --help", optopt);
	return problem_set(problem, "unknown option %s; see qprof-dump --help", word);
}

bool options_parse(struct options *options, int argc, char **argv, struct problem *problem)
{
	struct option names[ROW_COUNT + 1] = {0};
	char letters[2 * ROW_COUNT + 2] = "";
	int code;

	*options = (struct options){.format = "text", .color = "auto"};
	describe_rows(names, letters);
	optind = 0;
	while ((code = getopt_long(argc, argv, letters, names, NULL)) != -1)
		if (!apply(options, code, argv[optind - 1], problem))
			return false;
	for (int i = optind; i < argc; i++)
		VECTOR_PUSH(&options->paths, argv[i]);
	if (options->paths.count == 0)
		VECTOR_PUSH(&options->paths, "profile.json");
	return true;
}

void options_free(struct options *options)
{
	free(options->paths.items);
	free(options->cores.items);
	for (const struct option_row *row = rows; row < rows + ROW_COUNT; row++)
		if (row->parse == parse_list || row->parse == parse_condition)
			free(((string_list *)((char *)options + row->offset))->items);
}

static void print_row(FILE *out, const struct option_row *row)
{
	char letter[8] = "";
	char usage[64];

	if (row->letter)
		snprintf(letter, sizeof(letter), "-%c, ", row->letter);
	snprintf(usage, sizeof(usage), "%s--%s %s", letter, row->name, row->argument ?: "");
	fprintf(out, "  %-26s %s\n", usage, row->help);
}

void options_print_help(FILE *out)
{
	fputs("Usage: qprof-dump [OPTION]... [PROFILE]...\n"
	      "Say why a profiled program does not get faster with more cores, and what to fix.\n"
	      "PROFILE may be gzipped, or - for standard input; the default is profile.json.\n",
	      out);
	for (const struct option_row *row = rows; row < rows + ROW_COUNT; row++) {
		if (row->name)
			print_row(out, row);
		else
			fprintf(out, "\n%s:\n", row->help);
	}
	fputs("\nFormats:\n", out);
	for (const struct format *format = formats; format->name; format++)
		fprintf(out, "  %-26s %s\n", format->name, format->help);
}
