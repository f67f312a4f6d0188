/* What the kernel lets one process see of another, and what would let it see more. */
#ifndef QPROF_SOURCES_OUTSIDE_ACCESS_H
#define QPROF_SOURCES_OUTSIDE_ACCESS_H

#include "dedicated/sample/facts.h"

#include <sys/types.h>

/* Each returns the warning that names the cause and its remedy, or WARN_COUNT if all is well. */
enum sampler_warning access_to_memory(pid_t pid);
enum sampler_warning access_to_samples(pid_t pid);

/* For the errno value with which a probe was refused. */
enum sampler_warning access_explain_probe(int error);

/* Whether the process has another user or group than this one. */
bool access_is_foreign(pid_t pid, uid_t *user);

#endif
