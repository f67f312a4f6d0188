/* Makes untrusted bytes safe to parse and to print. */
#ifndef QPROF_DUMP_UTF8_H
#define QPROF_DUMP_UTF8_H

#include <stddef.h>

/* Replaces each byte that is not part of valid UTF-8 by '?'. */
void utf8_repair(char *text, size_t length);

/* The same, and likewise control characters and those that reorder a line. */
void utf8_make_printable(char *text, size_t length);

/* The number of characters in valid UTF-8. */
int utf8_width(const char *text);

/* Where the text goes on after `characters` characters, or its end. */
const char *utf8_skip(const char *text, int characters);

#endif
