/* The two forms of qprof top. Each returns an exit status. */
#ifndef QPROF_TOP_OUTPUTS_H
#define QPROF_TOP_OUTPUTS_H

#include "dedicated/top/board.h"
#include "dedicated/top/pace.h"

/* Prints one frame after another. */
int plain_run(struct feed *feed, struct pace *pace);

/* One frame. Failure sets errno. */
bool plain_print(struct board *board);

/* The caller has blocked SIGWINCH, SIGTSTP and SIGQUIT in all threads. */
int screen_run(struct feed *feed, struct pace *pace);

#endif
