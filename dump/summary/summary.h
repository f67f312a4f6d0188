/* The conclusions as JSON; docs/report.md lists the keys. */
#ifndef QPROF_DUMP_SUMMARY_H
#define QPROF_DUMP_SUMMARY_H

#include "dump/drill/inquiry.h"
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
void put_identity(json_t *object, const struct profile *profile, int32_t function);
void put_waiting(json_t *object, const double *state_ns);
void put_times(json_t *object, const struct times *self, const struct times *total);

/* Appends a new object to an array, and returns it. */
json_t *add_entry(json_t *array);

json_t *summary_location(const struct profile *profile, int32_t location);
json_t *summary_findings(const struct profile *profile, const finding_list *findings);
json_t *summary_ledger(const struct analysis *analysis);
json_t *summary_functions(const struct analysis *analysis);
json_t *summary_call_graph(const struct analysis *analysis);
json_t *summary_objects(const struct analysis *analysis);
json_t *summary_threads(const struct analysis *analysis);
json_t *summary_processes(const struct inquiry *inquiry);
json_t *summary_groups(const struct analysis *analysis);
json_t *summary_regions(const struct analysis *analysis);
json_t *summary_kernel_waits(const struct analysis *analysis);
json_t *summary_modules(const struct inquiry *inquiry);
json_t *summary_priorities(const struct analysis *analysis);
json_t *summary_stages(const struct inquiry *inquiry);
json_t *summary_timeline(const struct analysis *analysis);
json_t *summary_events(const struct view *view);
json_t *summary_weighing(const struct inquiry *inquiry);
json_t *summary_tree(const struct inquiry *inquiry, tree_builder *build);
json_t *summary_annotations(const struct inquiry *inquiry);

#endif
