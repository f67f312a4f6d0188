/* Turns codes into the profile's functions and locations. */
#ifndef QPROF_WRITE_CODE_H
#define QPROF_WRITE_CODE_H

#include "dedicated/write/writer.h"

/* The function that starts at `code`. */
int32_t function_at(struct writer *writer, code_t code);

/* The location that stands for a whole function. */
int32_t function_location(struct writer *writer, int32_t function);

/* The same for a function that is not the program's; `source` lasts. */
int32_t invented_location(struct writer *writer, const struct source_function *source);

struct chain chain_at(struct writer *writer, code_t code);

/* The innermost location at `code` that is the program's own, or else the innermost; -1 for 0. */
int32_t site_at(struct writer *writer, code_t code);

int32_t file_id(struct writer *writer, const char *path);

/* Reads the debug information that the facts' code will need, on up to this many threads. */
void code_read_ahead(struct writer *writer, size_t threads);

/* Call it last: it writes what the rest has referred to. */
void write_code_tables(struct writer *writer);

static inline const struct location_row *location_at(const struct writer *writer, int32_t location)
{
	return intern_key(&writer->locations, location);
}

static inline const struct source_function *source_of(const struct writer *writer, int32_t function)
{
	return ((const struct function_row *)intern_value(&writer->functions, function))->source;
}

static inline const struct source_function *source_at(const struct writer *writer, int32_t location)
{
	return source_of(writer, location_at(writer, location)->function);
}

static inline bool is_own_code(const struct writer *writer, int32_t location)
{
	enum function_role role = source_at(writer, location)->role;

	return role != ROLE_SYSTEM && role != ROLE_QPROF;
}

static inline struct binary *binary_of(const struct writer *writer, code_t code)
{
	return module_at(writer->facts, CODE_MODULE(code))->binary;
}

#endif
