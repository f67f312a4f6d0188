/* The conclusions as JSON; docs/report.md lists the keys. */
#ifndef QPROF_DUMP_SUMMARY_H
#define QPROF_DUMP_SUMMARY_H

#include "dump/formats.h"

#include <jansson.h>

/* NULL with a problem if an option asks for something that the profile lacks. */
json_t *summary_build(const struct analysis *analysis, const struct options *options,
		      struct problem *problem);

format_writer summary_write;
void summary_print(FILE *out, const json_t *summary);

/* These give null for NAN. */
json_t *summary_number(double number);
json_t *summary_count(double count);
json_t *summary_seconds(double ns);

/* Each of these sets keys of an object, with null for what is unknown. */
void put(json_t *object, const char *key, json_t *value);
void put_text(json_t *object, const char *key, const char *text);
void put_seconds(json_t *object, const char *key, double ns);
void put_parallelism(json_t *object, const struct parallelism *parallelism);
void put_source(json_t *object, const struct profile *profile, int32_t file, int32_t line);
void put_location(json_t *object, const struct profile *profile, int32_t location);

/* Appends a new object to an array, and returns it. */
json_t *add_entry(json_t *array);

json_t *summary_location(const struct profile *profile, int32_t location);
json_t *summary_findings(const struct analysis *analysis);
json_t *summary_ledger(const struct analysis *analysis);
json_t *summary_functions(const struct analysis *analysis);
json_t *summary_call_graph(const struct analysis *analysis);
json_t *summary_objects(const struct analysis *analysis);
json_t *summary_threads(const struct analysis *analysis);
json_t *summary_groups(const struct analysis *analysis);
json_t *summary_regions(const struct analysis *analysis);
json_t *summary_kernel_waits(const struct analysis *analysis);

#endif
