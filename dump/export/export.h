/* The formats that other tools read; qprof-dump(1) describes them. */
#ifndef QPROF_DUMP_EXPORT_H
#define QPROF_DUMP_EXPORT_H

#include "dump/formats.h"

format_writer folded_write;
format_writer trace_write;
format_writer pprof_write;
format_writer gmon_write;
format_writer dot_write;

/* The module that is the program rather than a library: the busiest of several; or none. */
int32_t executable_module(const struct analysis *analysis);

/* The program's arguments, joined by spaces. The caller frees it. */
char *command_line(const struct profile *profile);

#endif
