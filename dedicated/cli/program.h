/* Finds the program to record, and gets libqprof into it. */
#ifndef QPROF_CLI_PROGRAM_H
#define QPROF_CLI_PROGRAM_H

/* As in the shell. */
#define EXIT_NOT_EXECUTABLE 126
#define EXIT_NOT_FOUND 127

/* Its path, which the caller frees. Exits if there is none, before any profile is replaced. */
char *program_find(const char *name);

/* Of a part of qprof, found from this program so that an installation can be moved. */
char *installed_path(const char *name);

/* Warns if the loader will not preload into it, and exits if libqprof is missing. */
void program_check(const char *path);

/* Sets the environment for exec. */
void program_preload(void);

#endif
