/* The parts of instruction_at() for each machine. `decoded` comes blank, with its addresses set. */
#ifndef QPROF_SYMBOLS_DECODERS_H
#define QPROF_SYMBOLS_DECODERS_H

#include "dedicated/symbols/instruction.h"

#include <capstone/capstone.h>

void describe_x86(csh handle, const cs_insn *raw, struct instruction *decoded);
void describe_aarch64(csh handle, const cs_insn *raw, struct instruction *decoded);

/* Capstone 4 lacks the atomics of ARMv8.1. False for any other instruction. */
bool describe_aarch64_atomic(uint32_t word, struct instruction *decoded);

#endif
