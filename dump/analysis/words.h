/* Figures and places in words. The results are values, which last until the end of a statement. */
#ifndef QPROF_DUMP_WORDS_H
#define QPROF_DUMP_WORDS_H

#include "dump/profile/profile.h"

struct word {
	char text[32];
};

/* Longer text is cut short. */
struct phrase {
	char text[512];
};

/* NAN gives "-". */
struct word say_time(double ns);        /* "1.25 s", "310 ms" */
struct word say_count(double count);    /* "12,345" */
struct word say_percent(double share);  /* "41%", "0.4%" */
struct word say_number(double number);  /* "2", "1.5" */
struct word say_mean(double number);    /* "1.50", "63.2" */
struct word say_speedup(double factor); /* "1.6×", "1.05×" */

/* "1 CPU", "2 CPUs". */
struct phrase say_amount(double count, const char *noun);

/* "rebuild_index (index.c:88)", or the name alone if the file is none or the name has a place. */
struct phrase say_place(const struct profile *profile, const char *name, int32_t file,
			int32_t line);
struct phrase say_location(const struct profile *profile, int32_t location);
struct phrase say_function(const struct profile *profile, int32_t function);
struct phrase say_object(const struct profile *profile, int32_t object);

/* A function that has none is called "module+0xaddress". */
bool has_symbol(const char *function_name);

struct phrase say(const char *format, ...) __attribute__((format(printf, 1, 2)));

#endif
