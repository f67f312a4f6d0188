/* AArch64 forms an address in two instructions: one for its page, and one for the rest. */
#ifndef QPROF_SYMBOLS_AARCH64_CODE_H
#define QPROF_SYMBOLS_AARCH64_CODE_H

#include <stdbool.h>
#include <stdint.h>

static inline bool aarch64_is_adrp(uint32_t word)
{
	return (word & 0x9f000000) == 0x90000000;
}

/* add x, x, #immediate */
static inline bool aarch64_is_add(uint32_t word)
{
	return (word & 0xffc00000) == 0x91000000;
}

/* ldr x, [x, #8 * immediate] */
static inline bool aarch64_is_ldr(uint32_t word)
{
	return (word & 0xffc00000) == 0xf9400000;
}

static inline unsigned aarch64_result(uint32_t word)
{
	return word & 31;
}

static inline unsigned aarch64_base(uint32_t word)
{
	return word >> 5 & 31;
}

static inline uint64_t aarch64_immediate(uint32_t word)
{
	return word >> 10 & 0xfff;
}

/* What the adrp at `address` yields. */
static inline uint64_t aarch64_page(uint32_t word, uint64_t address)
{
	uint64_t pages = (word >> 5 & 0x7ffff) << 2 | (word >> 29 & 3);

	if (pages >> 20)
		pages -= 1 << 21;
	return (address & ~0xfffULL) + (pages << 12);
}

#endif
