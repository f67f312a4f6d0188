/* Names that old headers lack. A build outlives its kernel, and the numbers are the same
 * everywhere. */
#ifndef QPROF_CONTRACT_NEWER_KERNELS_H
#define QPROF_CONTRACT_NEWER_KERNELS_H

#include <sys/syscall.h>

/* SOMAXCONN is 128 in old headers. The kernel lowers this to its own limit. */
#define LISTEN_BACKLOG 4096

#ifndef SYS_pidfd_open
#define SYS_pidfd_open 434
#endif
#ifndef SYS_clone3
#define SYS_clone3 435
#endif
#ifndef SYS_close_range
#define SYS_close_range 436
#endif
#ifndef SYS_epoll_pwait2
#define SYS_epoll_pwait2 441
#endif

#endif
