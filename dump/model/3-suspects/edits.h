/* Changes to a run, as data. */
#ifndef QPROF_MODEL_EDITS_H
#define QPROF_MODEL_EDITS_H

#include "dump/profile/profile.h"

enum edit_kind {
	EDIT_SCALE,       /* an entry takes `amount` times as long */
	EDIT_SPREAD,      /* an entry's crew has a thread for each CPU; they take the same locks */
	EDIT_PARALLELIZE, /* an entry is done by all CPUs at once, which shortens its holds too */
	EDIT_EVEN,        /* that share of the difference between a gang's lanes goes */
	EDIT_SCALE_LOCK,  /* a lock is held `amount` times as long; the work is still done */
	EDIT_ALLOW_CPUS,  /* the launch has at least `amount` CPUs */
};

struct edit {
	enum edit_kind kind;
	int32_t target;
	double amount;
};

typedef VECTOR(struct edit) edit_list;

#endif
