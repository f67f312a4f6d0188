/* Whether the sampler may look at a thread through /proc, and keep its files open. */
#ifndef QPROF_SAMPLE_PROC_ACCESS_H
#define QPROF_SAMPLE_PROC_ACCESS_H

#include <stdbool.h>

/* False if /proc is absent, or belongs to another pid namespace and so shows other processes. */
bool proc_shows_own_pids(void);

/* Whether the kernel keeps threads' exact run and queue times, and says which CPU each is on. */
bool proc_has_schedstat(void);
bool proc_shows_cpus(void);

/* Books descriptors to keep open. Fails while enough are left to write the profile. */
bool descriptors_book(unsigned count);
void descriptors_return(unsigned count);

#endif
