/* Finds the register that counts a loop's rounds, so that two samples tell how long a round takes.
 */
#ifndef QPROF_SYMBOLS_LOOP_COUNTER_H
#define QPROF_SYMBOLS_LOOP_COUNTER_H

#include "dedicated/symbols/instruction.h"

struct loop_counter {
	uint64_t instruction; /* the only one of the loop that changes it; 0 if there is none */
	int8_t number;
	struct sum step; /* of registers that the loop leaves alone */
};

/* Of the shortest loop through `pc`. */
struct loop_counter loop_counter_at(const struct code_bytes *code, uint64_t pc);

#endif
