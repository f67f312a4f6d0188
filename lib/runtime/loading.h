/* Notices each library as it is loaded, before its constructors run. */
#ifndef QPROF_RUNTIME_LOADING_H
#define QPROF_RUNTIME_LOADING_H

#pragma GCC visibility push(hidden)

/* Takes in the modules that the program started with, unless that is done. */
void loading_start(void);

/* For a library that came unnoticed and cannot be done without. It takes the loader's lock. */
void loading_catch_up(void);

#pragma GCC visibility pop
#endif
