/* The one way in which a name is made to fit. */
#ifndef QPROF_DUMP_SHORT_NAMES_H
#define QPROF_DUMP_SHORT_NAMES_H

#include "dump/analysis/words.h"

/* Gives up template arguments, then outer scopes, callers, folders and the callee, and then the
 * middle. */
struct phrase say_within(const char *name, int width);

/* For a sentence that may wrap: only names that would fill most of a line are shortened. */
struct phrase say_with_short_names(const struct profile *profile, const char *sentence);

/* Shortens the profile's names in a sentence, the longest first, and gives up their lines before
 * their middles. It keeps the other words. */
struct phrase say_sentence_within(const struct profile *profile, const char *sentence, int width);

#endif
