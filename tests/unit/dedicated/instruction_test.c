/* What the sampler reads from the instructions around a sample, for both machines. */
#include "dedicated/symbols/access.h"
#include "dedicated/symbols/loop_counter.h"
#include "dedicated/symbols/poll_loop.h"
#include "tests/unit/suite.h"

#include <elf.h>
#include <string.h>

#define START 0x4000
#define DATA 0x70000
#define X86_ZERO_FLAG 0x40
#define X86_SIGN_FLAG 0x80

struct snippet {
	uint16_t machine;
	const char *instructions[12]; /* in hex */
};

static const struct snippet x86_counter = {
	EM_X86_64,
	{
		"4889f8",         /* mov %rdi, %rax */
		"f0488344f00801", /* lock addq $1, 8(%rax, %rsi, 8) */
		"c3",             /* ret */
	}};
static const struct snippet x86_update = {EM_X86_64,
					  {
						  "488b07", /* mov (%rdi), %rax */
						  "4801d0", /* add %rdx, %rax */
						  "488907", /* mov %rax, (%rdi) */
						  "c3",     /* ret */
					  }};
static const struct snippet x86_slow_update = {
	EM_X86_64,
	{
		"488b04f7",   /* 1: mov (%rdi, %rsi, 8), %rax */
		"b908000000", /* mov $8, %ecx */
		"480fafc0",   /* 2: imul %rax, %rax */
		"ffc9",       /* dec %ecx */
		"75f8",       /* jne 2b */
		"488904f7",   /* mov %rax, (%rdi, %rsi, 8) */
		"4801d6",     /* add %rdx, %rsi */
		"ebe6",       /* jmp 1b */
	}};
static const struct snippet x86_rare_update = {EM_X86_64,
					       {
						       "488b07", /* mov (%rdi), %rax */
						       "4839d0", /* cmp %rdx, %rax */
						       "7d03",   /* jge 1f */
						       "488917", /* mov %rdx, (%rdi) */
						       "c3",     /* 1: ret */
					       }};
static const struct snippet x86_append = {EM_X86_64,
					  {
						  "4883c604", /* 1: add $4, %rsi */
						  "48897708", /* mov %rsi, 8(%rdi) */
						  "483b7710", /* cmp 16(%rdi), %rsi */
						  "75f2",     /* jne 1b */
					  }};
static const struct snippet x86_count_errors = {EM_X86_64,
						{
							"483b7710", /* 1: cmp 16(%rdi), %rsi */
							"75fa",     /* jne 1b */
							"48ff4708", /* incq 8(%rdi) */
							"ebf4",     /* jmp 1b */
						}};
static const struct snippet x86_strided = {EM_X86_64,
					   {
						   "488b07",   /* 1: mov (%rdi), %rax */
						   "4883c720", /* add $32, %rdi */
						   "488947e0", /* mov %rax, -32(%rdi) */
						   "8947ec",   /* mov %eax, -20(%rdi) */
						   "ebf0",     /* jmp 1b */
					   }};
static const struct snippet x86_seed = {EM_X86_64,
					{
						"837e1000", /* cmpl $0, 16(%rsi) */
						"4889fa",   /* mov %rdi, %rdx */
						"488b3e",   /* mov (%rsi), %rdi */
						"8902",     /* mov %eax, (%rdx) */
						"8907",     /* mov %eax, (%rdi) */
						"c3",       /* ret */
					}};
static const struct snippet x86_read_then_retry = {
	EM_X86_64,
	{
		"8b07",     /* mov (%rdi), %eax */
		"8d5008",   /* 1: lea 8(%rax), %edx */
		"f00fb117", /* lock cmpxchg %edx, (%rdi) */
		"75f7",     /* jne 1b */
		"c3",       /* ret */
	}};
static const struct snippet x86_vector_store = {EM_X86_64,
						{
							"0f114710", /* movups %xmm0, 16(%rdi) */
							"c3",       /* ret */
						}};
static const struct snippet x86_static = {EM_X86_64,
					  {
						  "488d0500010000", /* lea 0x100(%rip), %rax */
						  "8b4008",         /* mov 8(%rax), %eax */
						  "c3",             /* ret */
					  }};
static const struct snippet x86_chase = {EM_X86_64,
					 {
						 "488b07", /* mov (%rdi), %rax */
						 "488b00", /* mov (%rax), %rax */
						 "c3",     /* ret */
					 }};
static const struct snippet x86_before_loop = {EM_X86_64,
					       {
						       "f0ff07",   /* lock incl (%rdi) */
						       "480fafc0", /* 1: imul %rax, %rax */
						       "ffc9",     /* dec %ecx */
						       "75f8",     /* jne 1b */
					       }};
static const struct snippet x86_thread_local = {EM_X86_64,
						{
							"6448ff042510000000", /* incq %fs:16 */
							"c3",                 /* ret */
						}};
static const struct snippet x86_flag = {EM_X86_64,
					{
						"8b07", /* 1: mov (%rdi), %eax */
						"85c0", /* test %eax, %eax */
						"74fa", /* je 1b */
						"c3",   /* ret */
					}};
static const struct snippet x86_compare = {EM_X86_64,
					   {
						   "833f05", /* 1: cmpl $5, (%rdi) */
						   "7cfb",   /* jl 1b */
						   "c3",     /* ret */
					   }};
static const struct snippet x86_exchange = {EM_X86_64,
					    {
						    "89d0", /* 1: mov %edx, %eax */
						    "8707", /* xchg %eax, (%rdi) */
						    "85c0", /* test %eax, %eax */
						    "75f8", /* jne 1b */
						    "c3",   /* ret */
					    }};
static const struct snippet x86_retry = {EM_X86_64,
					 {
						 "488b07",     /* 1: mov (%rdi), %rax */
						 "488d5001",   /* lea 1(%rax), %rdx */
						 "f0480fb117", /* lock cmpxchg %rdx, (%rdi) */
						 "75f2",       /* jne 1b */
						 "c3",         /* ret */
					 }};
static const struct snippet x86_search = {EM_X86_64,
					  {
						  "4883c701", /* 1: add $1, %rdi */
						  "803f00",   /* cmpb $0, (%rdi) */
						  "75f7",     /* jne 1b */
						  "c3",       /* ret */
					  }};
static const struct snippet x86_work = {EM_X86_64,
					{
						"480fafc2", /* 1: imul %rdx, %rax */
						"833f00",   /* cmpl $0, (%rdi) */
						"74f7",     /* je 1b */
						"c3",       /* ret */
					}};
static const struct snippet x86_backoff = {EM_X86_64,
					   {
						   "b801000000", /* 1: mov $1, %eax */
						   "8707",       /* xchg %eax, (%rdi) */
						   "85c0",       /* test %eax, %eax */
						   "7409",       /* je 3f */
						   "f390",       /* 2: pause */
						   "833f00",     /* cmpl $0, (%rdi) */
						   "75f9",       /* jne 2b */
						   "ebec",       /* jmp 1b */
						   "c3",         /* 3: ret */
					   }};
static const struct snippet x86_test_first = {EM_X86_64,
					      {
						      "89d0", /* 1: mov %edx, %eax */
						      "8707", /* xchg %eax, (%rdi) */
						      "85c0", /* test %eax, %eax */
						      "740a", /* je 3f */
						      "8b07", /* 2: mov (%rdi), %eax */
						      "85c0", /* test %eax, %eax */
						      "74f2", /* je 1b */
						      "f390", /* pause */
						      "ebf6", /* jmp 2b */
						      "c3",   /* 3: ret */
					      }};
static const struct snippet x86_ticket = {EM_X86_64,
					  {
						  "b801000000", /* mov $1, %eax */
						  "f00fc107",   /* lock xadd %eax, (%rdi) */
						  "f390",       /* 1: pause */
						  "8b5704",     /* mov 4(%rdi), %edx */
						  "39c2",       /* cmp %eax, %edx */
						  "75f7",       /* jne 1b */
						  "c3",         /* ret */
					  }};
static const struct snippet x86_barrier = {EM_X86_64,
					   {
						   "8b4f04", /* mov 4(%rdi), %ecx */
						   "f0ff0f", /* lock decl (%rdi) */
						   "7407",   /* je 2f */
						   "f390",   /* 1: pause */
						   "3b4f04", /* cmp 4(%rdi), %ecx */
						   "74f9",   /* je 1b */
						   "c3",     /* 2: ret */
					   }};
static const struct snippet x86_yield = {EM_X86_64,
					 {
						 "b818000000", /* mov $24, %eax */
						 "0f05",       /* syscall */
						 "b827000000", /* mov $39, %eax */
						 "0f05",       /* syscall */
						 "c3",         /* ret */
					 }};
static const struct snippet arm_add = {EM_AARCH64,
				       {
					       "020021f8", /* ldadd x1, x2, [x0] */
					       "c0035fd6", /* ret */
				       }};
static const struct snippet arm_update = {EM_AARCH64,
					  {
						  "01d862b8", /* ldr w1, [x0, w2, sxtw #2] */
						  "21040011", /* add w1, w1, #1 */
						  "01d822b8", /* str w1, [x0, w2, sxtw #2] */
						  "c0035fd6", /* ret */
					  }};
static const struct snippet arm_static = {EM_AARCH64,
					  {
						  "00000090", /* adrp x0, . */
						  "00000191", /* add x0, x0, #64 */
						  "000440f9", /* ldr x0, [x0, #8] */
						  "c0035fd6", /* ret */
					  }};
static const struct snippet arm_post_index = {EM_AARCH64,
					      {
						      "010881a8", /* stp x1, x2, [x0], #16 */
						      "c0035fd6", /* ret */
					      }};
static const struct snippet arm_exclusive = {EM_AARCH64,
					     {
						     "017c5f88", /* 1: ldxr w1, [x0] */
						     "21040011", /* add w1, w1, #1 */
						     "017c0288", /* stxr w2, w1, [x0] */
						     "a2ffff35", /* cbnz w2, 1b */
						     "c0035fd6", /* ret */
					     }};
static const struct snippet arm_flag = {EM_AARCH64,
					{
						"01fcdf88", /* 1: ldar w1, [x0] */
						"e1ffff34", /* cbz w1, 1b */
						"c0035fd6", /* ret */
					}};
static const struct snippet arm_compare = {EM_AARCH64,
					   {
						   "010040f9", /* 1: ldr x1, [x0] */
						   "3f0002eb", /* cmp x1, x2 */
						   "c3ffff54", /* b.lo 1b */
						   "c0035fd6", /* ret */
					   }};
static const struct snippet arm_lock = {EM_AARCH64,
					{
						"01008052", /* 1: mov w1, #0 */
						"027ce188", /* casa w1, w2, [x0] */
						"61000034", /* cbz w1, 2f */
						"3f2003d5", /* yield */
						"fcffff17", /* b 1b */
						"c0035fd6", /* 2: ret */
					}};
static const struct snippet arm_search = {EM_AARCH64,
					  {
						  "01144038", /* 1: ldrb w1, [x0], #1 */
						  "e1ffff35", /* cbnz w1, 1b */
						  "c0035fd6", /* ret */
					  }};
static const struct snippet arm_yield = {EM_AARCH64,
					 {
						 "880f80d2", /* mov x8, #124 */
						 "010000d4", /* svc #0 */
						 "df3f03d5", /* isb */
						 "c0035fd6", /* ret */
					 }};

static struct code_bytes code;

/* Loads the snippet into `code`, and returns the address after its first `count` instructions. */
static uint64_t after(const struct snippet *snippet, int count)
{
	static uint8_t bytes[64];
	uint64_t pc = START;

	code = (struct code_bytes){snippet->machine, START, bytes, 0, NULL};
	for (int i = 0; snippet->instructions[i]; i++) {
		for (const char *hex = snippet->instructions[i]; *hex; hex += 2)
			bytes[code.count++] =
				(uint8_t)strtoul((char[]){hex[0], hex[1], 0}, NULL, 16);
		pc = i < count ? START + code.count : pc;
	}
	return pc;
}

static struct access access_after(const struct snippet *snippet, int count)
{
	return access_before(&code, after(snippet, count));
}

static bool uses(struct access access, struct registers registers, uint64_t address, int bytes,
		 bool writes)
{
	struct memory_use use = access_use(&access, &registers, 0);

	return access.verdict == ACCESS_FOUND && (uint64_t)use.address.offset == address &&
	       use.bytes == bytes && use.stores == writes;
}

#define WITH(...) ((struct registers){.general = {__VA_ARGS__}})

static void the_access_before_an_x86_sample_has_its_address(void)
{
	CU_ASSERT(uses(access_after(&x86_counter, 2), WITH([X86_RAX] = DATA, [X86_RSI] = 3),
		       DATA + 32, 8, true));
	CU_ASSERT(uses(access_after(&x86_update, 1), WITH([X86_RDI] = DATA), DATA, 8, true));
	CU_ASSERT(uses(access_after(&x86_slow_update, 1), WITH([X86_RDI] = DATA), DATA, 8, true));
	CU_ASSERT(uses(access_after(&x86_rare_update, 1), WITH([X86_RDI] = DATA), DATA, 8, false));
	CU_ASSERT(uses(access_after(&x86_vector_store, 1), WITH([X86_RDI] = DATA), DATA + 16, 16,
		       true));
	CU_ASSERT(access_after(&x86_vector_store, 1).memory.is_floating);
	CU_ASSERT_FALSE(access_after(&x86_update, 1).memory.is_floating);
	CU_ASSERT(uses(access_after(&x86_static, 2), WITH(1), START + 7 + 0x108, 4, false));
	CU_ASSERT(uses(access_after(&x86_append, 0), WITH([X86_RDI] = DATA), DATA + 8, 8, true));
	CU_ASSERT(uses(access_after(&x86_compare, 2), WITH([X86_RDI] = DATA), DATA, 4, false));
	CU_ASSERT_EQUAL(access_after(&x86_counter, 1).verdict, ACCESS_NONE);
	CU_ASSERT_EQUAL(access_after(&x86_rare_update, 4).verdict, ACCESS_NONE);
	CU_ASSERT_EQUAL(access_after(&x86_before_loop, 1).verdict, ACCESS_NONE);
	CU_ASSERT_EQUAL(access_after(&x86_thread_local, 1).verdict, ACCESS_NONE);
}

static void a_load_counts_as_a_store_to_its_line_that_is_sure_to_follow(void)
{
	struct registers at_data = WITH([X86_RDI] = DATA, [X86_RSI] = DATA);
	struct access strided = access_after(&x86_strided, 1);

	CU_ASSERT(uses(access_after(&x86_append, 3), at_data, DATA + 8, 8, true));
	CU_ASSERT(uses(access_after(&x86_count_errors, 1), at_data, DATA + 16, 8, false));
	CU_ASSERT(uses(strided, at_data, DATA, 8, true));
	CU_ASSERT_EQUAL(access_written(&strided, &at_data, 0), 0xf0ff);
	CU_ASSERT(uses(access_after(&x86_seed, 1), at_data, DATA, 4, true));
	CU_ASSERT_EQUAL(access_after(&x86_seed, 1).store_count, 1);
	CU_ASSERT(uses(access_after(&x86_seed, 1), WITH([X86_RDI] = DATA + 64, [X86_RSI] = DATA),
		       DATA + 16, 4, false));
	CU_ASSERT(uses(access_after(&x86_read_then_retry, 1), at_data, DATA, 4, true));
}

static void the_access_at_an_aarch64_sample_has_its_address(void)
{
	CU_ASSERT(uses(access_after(&arm_add, 1), WITH(DATA), DATA, 8, true));
	CU_ASSERT(uses(access_after(&arm_add, 0), WITH(DATA), DATA, 8, true));
	CU_ASSERT(uses(access_after(&arm_update, 1), WITH(DATA, 0, UINT32_MAX), DATA - 4, 4, true));
	CU_ASSERT(uses(access_after(&arm_static, 3), WITH(1), START + 72, 8, false));
	CU_ASSERT(uses(access_after(&arm_post_index, 1), WITH(DATA + 16), DATA, 16, true));
	CU_ASSERT(uses(access_after(&arm_exclusive, 1), WITH(DATA), DATA, 4, true));
	CU_ASSERT(uses(access_after(&arm_flag, 1), WITH(DATA), DATA, 4, false));
}

static void no_address_is_guessed(void)
{
	const struct snippet invalid = {EM_X86_64, {"06", "4889f8"}};

	CU_ASSERT_EQUAL(access_after(&x86_chase, 2).verdict, ACCESS_UNKNOWN);
	CU_ASSERT_EQUAL(access_after(&invalid, 2).verdict, ACCESS_UNKNOWN);
	CU_ASSERT_EQUAL(access_before(&code, after(&x86_counter, 1) + 2).verdict, ACCESS_UNKNOWN);
}

static enum poll_course course(const struct snippet *snippet, int count, struct registers registers)
{
	struct poll_loop loop = poll_loop_at(&code, after(snippet, count));

	return poll_loop_course(&loop, &registers);
}

static void a_loop_that_only_watches_spins_while_it_stays(void)
{
	CU_ASSERT_EQUAL(course(&x86_flag, 1, WITH(0)), POLL_STAYS);
	CU_ASSERT_EQUAL(course(&x86_flag, 1, WITH(1)), POLL_LEAVES);
	CU_ASSERT_EQUAL(course(&x86_flag, 0, (struct registers){.flags = X86_ZERO_FLAG}),
			POLL_STAYS);
	CU_ASSERT_EQUAL(course(&x86_compare, 1, (struct registers){.flags = X86_SIGN_FLAG}),
			POLL_STAYS);
	CU_ASSERT_EQUAL(course(&x86_compare, 1, WITH(0)), POLL_LEAVES);
	CU_ASSERT_EQUAL(course(&x86_exchange, 2, WITH(1)), POLL_STAYS);
	CU_ASSERT_EQUAL(course(&x86_exchange, 2, WITH(0)), POLL_LEAVES);
	CU_ASSERT_EQUAL(course(&x86_exchange, 0, WITH(1)), POLL_MAY_STAY);
	CU_ASSERT_EQUAL(course(&x86_test_first, 4, WITH(1)), POLL_STAYS);
	CU_ASSERT_EQUAL(course(&arm_flag, 1, WITH(DATA, 0)), POLL_STAYS);
	CU_ASSERT_EQUAL(course(&arm_flag, 1, WITH(DATA, 1)), POLL_LEAVES);
	CU_ASSERT_EQUAL(course(&arm_compare, 2, WITH(DATA, 4, 5)), POLL_STAYS);
	CU_ASSERT_EQUAL(course(&arm_compare, 2, WITH(DATA, 5, 5)), POLL_LEAVES);
}

static void a_loop_that_gets_somewhere_does_not(void)
{
	const struct snippet *loops[] = {&x86_retry, &x86_search, &x86_work, &arm_exclusive,
					 &arm_search};

	for (size_t i = 0; i < sizeof(loops) / sizeof(loops[0]); i++)
		CU_ASSERT_EQUAL(poll_loop_at(&code, after(loops[i], 1)).instruction, 0);
}

static void pauses_and_yields_are_known(void)
{
	CU_ASSERT(follows_pause(&code, after(&x86_backoff, 5)));
	CU_ASSERT(follows_pause(&code, after(&x86_yield, 2)));
	CU_ASSERT_FALSE(follows_pause(&code, after(&x86_yield, 4)));
	CU_ASSERT(follows_pause(&code, after(&arm_lock, 4)));
	CU_ASSERT(follows_pause(&code, after(&arm_yield, 2)));
	CU_ASSERT(follows_pause(&code, after(&arm_yield, 3)));
}

static void a_loop_knows_its_own_code(void)
{
	uint64_t start = after(&x86_ticket, 2);
	uint64_t end = after(&x86_ticket, 6);
	struct poll_loop loop = poll_loop_after_pause(&code, after(&x86_ticket, 3));

	CU_ASSERT_EQUAL(loop.start, start);
	CU_ASSERT_EQUAL(loop.end, end);
}

static void locks_and_barriers_are_told_apart(void)
{
	struct poll_loop backoff = poll_loop_after_pause(&code, after(&x86_backoff, 5));
	struct poll_loop barrier = poll_loop_after_pause(&code, after(&x86_barrier, 4));
	struct poll_loop flag = poll_loop_at(&code, after(&x86_flag, 1));

	CU_ASSERT(backoff.is_lock && backoff.instruction == after(&x86_backoff, 1));
	CU_ASSERT(poll_loop_after_pause(&code, after(&x86_test_first, 8)).is_lock);
	CU_ASSERT(poll_loop_after_pause(&code, after(&x86_ticket, 3)).is_lock);
	CU_ASSERT(poll_loop_after_pause(&code, after(&arm_lock, 4)).is_lock);
	CU_ASSERT(barrier.is_barrier && !barrier.is_lock);
	CU_ASSERT_EQUAL(sum_value(barrier.word.address, &WITH([X86_RDI] = DATA)), DATA + 4);
	CU_ASSERT(flag.instruction && !flag.is_lock && !flag.is_barrier);
}

static void a_loops_counter_is_found(void)
{
	struct loop_counter down = loop_counter_at(&code, after(&x86_before_loop, 2));
	struct loop_counter pointer = loop_counter_at(&code, after(&arm_search, 1));
	struct loop_counter strided = loop_counter_at(&code, after(&x86_slow_update, 1));

	CU_ASSERT(strided.instruction && strided.number == X86_RSI);
	CU_ASSERT_EQUAL(sum_value(strided.step, &WITH([X86_RDX] = 4, [X86_RSI] = 100)), 4);
	CU_ASSERT(down.instruction && down.number == X86_RCX && down.step.offset == -1);
	CU_ASSERT(pointer.instruction && pointer.number == 0 && pointer.step.offset == 1);
	CU_ASSERT_EQUAL(loop_counter_at(&code, after(&arm_exclusive, 1)).instruction, 0);
	CU_ASSERT_EQUAL(loop_counter_at(&code, after(&x86_counter, 1)).instruction, 0);
}

/* The code is the program's, so it can be anything. */
static void random_bytes_give_only_places_within_them(void)
{
	uint8_t bytes[128];
	unsigned seed = 1;

	for (int round = 0; round < 2000; round++) {
		struct code_bytes noise = {round % 2 ? EM_X86_64 : EM_AARCH64, START, bytes,
					   sizeof(bytes), NULL};
		uint64_t pc = START + sizeof(bytes) / 2;

		for (size_t i = 0; i < sizeof(bytes); i++)
			bytes[i] = (uint8_t)rand_r(&seed);
		struct access access = access_before(&noise, pc);
		struct poll_loop loop = poll_loop_after_pause(&noise, pc);

		CU_ASSERT(access.verdict != ACCESS_FOUND ||
			  (access.instruction <= pc &&
			   sum_registers(access.memory.address) < REGISTER_BIT(GENERAL_REGISTERS)));
		CU_ASSERT(!loop.instruction || loop.instruction - START < sizeof(bytes));
	}
}

RUN_SUITE("instructions", TEST(the_access_before_an_x86_sample_has_its_address),
	  TEST(a_load_counts_as_a_store_to_its_line_that_is_sure_to_follow),
	  TEST(the_access_at_an_aarch64_sample_has_its_address), TEST(no_address_is_guessed),
	  TEST(a_loop_that_only_watches_spins_while_it_stays),
	  TEST(a_loop_that_gets_somewhere_does_not), TEST(pauses_and_yields_are_known),
	  TEST(a_loop_knows_its_own_code), TEST(locks_and_barriers_are_told_apart),
	  TEST(a_loops_counter_is_found), TEST(random_bytes_give_only_places_within_them))
