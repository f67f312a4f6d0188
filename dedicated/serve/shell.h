/* File names in commands that can be pasted. The caller frees each result. */
#ifndef QPROF_SERVE_SHELL_H
#define QPROF_SERVE_SHELL_H

char *shell_word(const char *path);

/* Matches every file that an output pattern can stand for. */
char *shell_wildcard(const char *pattern);

#endif
