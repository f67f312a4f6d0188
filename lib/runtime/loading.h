/* Notices each library as it is loaded, before its constructors run. */
#ifndef QPROF_RUNTIME_LOADING_H
#define QPROF_RUNTIME_LOADING_H

#include <stdbool.h>

#pragma GCC visibility push(hidden)

/* Takes in the modules that the program started with, unless that is done. */
void loading_start(void);

/* False in a program built with -pg, whose own start-up code takes the notices. */
bool loading_is_noticed(void);

/* For a library that came unnoticed and cannot be done without. It takes the loader's lock. */
void loading_catch_up(void);

#pragma GCC visibility pop
#endif
