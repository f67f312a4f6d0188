#include "lib/runtime/provider.h"

#include "lib/alloc/next.h"
#include "lib/runtime/loading.h"
#include "lib/runtime/modules.h"

#include <dlfcn.h>

#define CACHE_SET_BITS 10
#define CACHE_WAYS 4
#define CODE_PAGE_BITS 12
#define LOADER_FAILURE_STATUS 127

extern struct provided_function first_provided[] __asm__("__start_qprof_provided")
	__attribute__((visibility("hidden")));
extern struct provided_function end_of_provided[] __asm__("__stop_qprof_provided")
	__attribute__((visibility("hidden")));

static const struct {
	const char *mark;     /* a function that the library has in every release */
	const char *fallback; /* gold drops a library if all that is used of it has wrappers */
} libraries[LIBRARY_COUNT] = {
	[LIBRARY_GOMP] = {"GOMP_barrier", "libgomp.so.1"},
	[LIBRARY_LLVM] = {"__kmpc_fork_call", "libomp.so.5"},
	[LIBRARY_MPI] = {"MPI_Barrier", NULL},
};

/* `check` is the key xor the answer, so that a torn entry matches nothing and all can be relaxed.
 */
static struct cached_answer {
	uint64_t check;
	uint64_t answer;
} cache[1 << CACHE_SET_BITS][CACHE_WAYS];

void provider_note_modules(uint32_t load_number)
{
	struct module *module;

	for (uint32_t index = 0; (module = modules_at(index)); index++) {
		for (unsigned library = 0;
		     module->load_number == load_number && library < LIBRARY_COUNT; library++) {
			/* The wrappers themselves are not found: they have no default version. */
			if (dynamic_function(&module->elf, libraries[library].mark))
				module->libraries |= 1 << library;
		}
	}
}

static unsigned count_copies(enum library library)
{
	const struct module *module;
	unsigned count = 0;

	for (uint32_t index = 0; (module = modules_at(index)); index++)
		count += module->libraries >> library & 1;
	return count;
}

static void *look_up(const char *name, const char *version)
{
	void *address = version ? dlvsym(RTLD_NEXT, name, version) : dlsym(RTLD_NEXT, name);

	if (!address)
		dlerror();
	return address;
}

void provider_note_global_scope(void)
{
	for (unsigned library = LIBRARY_GOMP; library <= LIBRARY_LLVM; library++) {
		struct module *first =
			count_copies(library) > 1
				? modules_find((uint64_t)look_up(libraries[library].mark, NULL))
				: NULL;

		if (first)
			first->global_libraries |= 1 << library;
	}
}

/* The caller's other imports go to one copy. Until then the loader tries the global scope first. */
static unsigned rank_copy(const struct module *copy, const struct module *user,
			  enum library library)
{
	if (user && (copy == user || dynamic_is_bound_to(&user->elf, &copy->elf)))
		return 5;
	if (copy->global_libraries & 1 << library)
		return 4;
	if (user && dynamic_needs(&user->elf, &copy->elf))
		return 3;
	return user && user->load_number == copy->load_number ? 2 : 1;
}

static uint64_t answer_for(const void *address)
{
	const struct module *module = modules_find((uint64_t)address);

	return (uint64_t)address |
	       (module && module->libraries & 1 << LIBRARY_LLVM ? PROVIDED_BY_LLVM : 0);
}

static void *search_modules(const struct provided_function *function, const struct module *user)
{
	const struct module *copy;
	void *best = NULL;
	unsigned best_rank = 0;

	for (uint32_t index = 0; (copy = modules_at(index)); index++) {
		void *address = copy->libraries & 1 << function->library && module_is_loaded(copy)
					? dynamic_function(&copy->elf, function->name)
					: NULL;
		unsigned rank = address ? rank_copy(copy, user, function->library) : 0;

		if (rank > best_rank) {
			best = address;
			best_rank = rank;
		}
	}
	return best;
}

static COLD uint64_t search(const struct provided_function *function, uint64_t code)
{
	KEEP_ERRNO;

	loading_start();

	const struct module *user = modules_find(code);
	void *address = user || loading_is_noticed() ? search_modules(function, user) : NULL;

	/* The loader is asked only where the call could otherwise not be made. */
	if (!address) {
		loading_catch_up();
		address = search_modules(function, modules_find(code));
	}
	if (!address && dlopen(libraries[function->library].fallback, RTLD_LAZY | RTLD_GLOBAL))
		address = look_up(function->name, function->version);
	if (!address) {
		/* As the loader would have, had there been no wrapper to bind to. */
		complain("the program calls a function that no library defines: ", function->name);
		raw_syscall(SYS_exit_group, LOADER_FAILURE_STATUS);
	}
	return answer_for(address);
}

uint64_t provider_find(const struct provided_function *function, uint64_t code)
{
	static uint32_t next_victim;
	uint64_t key = hash_step(hash_step(hash_step(0, modules_load_number()), (uint64_t)function),
				 code >> CODE_PAGE_BITS);
	struct cached_answer *set = cache[key >> (64 - CACHE_SET_BITS)];

	for (unsigned way = 0; way < CACHE_WAYS; way++) {
		uint64_t answer = LOAD(set[way].answer);

		if ((LOAD(set[way].check) ^ answer) == key)
			return answer;
	}

	uint64_t answer = search(function, code);
	struct cached_answer *victim =
		&set[__atomic_fetch_add(&next_victim, 1, __ATOMIC_RELAXED) % CACHE_WAYS];

	STORE(victim->answer, answer);
	STORE(victim->check, key ^ answer);
	return answer;
}

void *qprof_find_definition(const char *name)
{
	const struct module *module;

	if (!loading_is_noticed())
		loading_catch_up();
	for (uint32_t index = 0; (module = modules_at(index)); index++) {
		void *address =
			!dynamic_contains(&module->elf, CALL_SITE) && module_is_loaded(module)
				? dynamic_function(&module->elf, name)
				: NULL;

		if (address)
			return address;
	}
	return NULL;
}

/* The global scope comes first for every module, now and later. */
static __attribute__((constructor)) void resolve_global_providers(void)
{
	KEEP_ERRNO;
	bool loaded[LIBRARY_COUNT];

	loading_start();
	for (unsigned library = 0; library < LIBRARY_COUNT; library++)
		loaded[library] = count_copies(library);
	for (struct provided_function *each = first_provided; each < end_of_provided; each++) {
		void *address = loaded[each->library] ? look_up(each->name, each->version) : NULL;

		if (address)
			STORE(each->global, answer_for(address));
	}
}
