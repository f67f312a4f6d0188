/* The search for suspects. Those with one key are one suspect, so they merge before prediction. */
#ifndef QPROF_MODEL_INQUEST_H
#define QPROF_MODEL_INQUEST_H

#include "dump/model/3-suspects/suspects.h"
#include "lib/common/intern.h"

struct inquest {
	const struct model_run *run;
	suspect_list suspects;
	struct intern keys;
	int32_t *owners; /* for each entry, 1 + the suspect that the losses behind it belong to */
};

/* `place` is whatever tells the suspect from others of its kind. Lasts until the next call. */
struct suspect *suspect_for(struct inquest *inquest, enum cause cause, enum remedy remedy,
			    int32_t object, int32_t place);

/* Adds an edit of the entry, which is then a clue to the suspect and the root of its losses. */
void suspect_take(struct inquest *inquest, struct suspect *suspect, const struct entry *entry,
		  enum edit_kind kind, double amount);

/* Likewise, for an entry that says more or less about the place than its time does. */
void suspect_take_with_clue(struct inquest *inquest, struct suspect *suspect,
			    const struct entry *entry, enum edit_kind kind, double amount,
			    double clue_ns);

/* In waits.c, threads.c, turns.c, waste.c and hardware.c. */
void suspect_waits(struct inquest *inquest);
void suspect_too_few_threads(struct inquest *inquest);
void suspect_turns(struct inquest *inquest);
void suspect_waste(struct inquest *inquest);
void suspect_hardware(struct inquest *inquest);

/* In allowance.c. */
void suspect_allowance(struct inquest *inquest);

/* Would the entry's time go if each thread had a CPU? */
bool comes_of_oversubscription(const struct model_run *run, const struct entry *entry);

/* In serial.c: names the entries, which are all of one thread at a time, by their functions. */
void suspect_serial_code(struct inquest *inquest, int32_t crew, const index_list *entries,
			 const double *function_ns);

#endif
