/* Shortens a demangled name to what its author would recognize. */
#ifndef QPROF_SYMBOLS_READABLE_NAME_H
#define QPROF_SYMBOLS_READABLE_NAME_H

/*
 * Drops parameter lists, default template arguments and the library's inline namespaces, and the
 * deepest template arguments of a long name. A lambda is named by its `line`, if that is not 0.
 * The result is to be freed.
 */
char *readable_name(const char *name, int line);

#endif
