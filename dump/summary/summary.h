/*
 * The conclusions as JSON, with their wording; qprof-summary(5) has the keys. The text is printed
 * from this tree, and the page embeds it.
 */
#ifndef QPROF_DUMP_SUMMARY_H
#define QPROF_DUMP_SUMMARY_H

#include "dump/analysis/words.h"
#include "dump/formats.h"
#include "dump/summary/table.h"

/* NULL with a problem if an option asks for something that the profile lacks. */
json_t *summary_build(const struct analysis *analysis, const struct options *options,
		      struct problem *problem);

/* The same without its tables, which summary_rows() adds as they are needed. */
json_t *summary_begin(const struct inquiry *inquiry, struct problem *problem);

format_writer summary_write;
void summary_print(FILE *out, const json_t *summary);

/* By the first `length` bytes of `key`. json_object_getn() needs jansson 2.14. */
json_t *member_at(const json_t *object, const char *key, size_t length);

/* These follow keys and indexes that are joined by dots. What is missing gives NULL, NAN, "" or
 * "-". */
json_t *value_at(const json_t *object, const char *path);
double number_at(const json_t *object, const char *path);
const char *text_at(const json_t *object, const char *path);
struct word say_seconds(const json_t *object, const char *path);

/* What a row is called. */
struct phrase say_function_label(const struct profile *profile, int32_t function);
struct phrase say_object_label(const struct profile *profile, int32_t object);

/* Its key in `levels_s`. */
const char *level_name(enum level level);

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
void put_labelled_location(json_t *object, const struct profile *profile, int32_t location);
void put_projections(json_t *summary, const struct analysis *analysis, const index_list *cores);

/* Appends a new object to an array, and returns it. */
json_t *add_entry(json_t *array);

json_t *summary_location(const struct profile *profile, int32_t location);
json_t *summary_texts(const string_list *texts);
json_t *summary_findings(const struct analysis *analysis, const finding_list *findings);
json_t *summary_what_if(const struct analysis *analysis, const string_list *changes,
			struct gain gain);
json_t *summary_deadlocks(const struct analysis *analysis);
json_t *summary_ledger(const struct analysis *analysis);
json_t *summary_trust(const struct analysis *analysis);
json_t *summary_warnings(const struct analysis *analysis);
json_t *summary_call_graph(const struct analysis *analysis);
json_t *summary_stages(const struct analysis *analysis, size_t most_analysed);
json_t *summary_timeline(const struct analysis *analysis);
json_t *summary_events(const struct view *view);
json_t *summary_weighing(const struct inquiry *inquiry);
json_t *summary_tree(const struct inquiry *inquiry, tree_builder *build);
json_t *summary_annotations(const struct inquiry *inquiry);

#endif
