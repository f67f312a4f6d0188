#include "lib/runtime/provider.h"

#include "lib/runtime/dynamic.h"
#include "lib/runtime/modules.h"

#include <dlfcn.h>

#define MAX_CANDIDATES 16
#define CACHE_SET_BITS 10
#define CACHE_WAYS 4
#define CODE_PAGE_BITS 12
#define LOADER_FAILURE_STATUS 127

extern struct provided_function first_provided[] __asm__("__start_qprof_provided")
	__attribute__((visibility("hidden")));
extern struct provided_function end_of_provided[] __asm__("__stop_qprof_provided")
	__attribute__((visibility("hidden")));

DECLARE_REAL(dlclose);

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

struct candidates {
	const char *name;
	bool llvm_only;
	unsigned count;
	struct dynamic_module modules[MAX_CANDIDATES];
};

static bool is_llvm(const struct dynamic_module *module)
{
	return dynamic_function(module, libraries[LIBRARY_LLVM].mark);
}

/* The wrappers themselves are not found: they have no default version. */
static int add_candidate(struct dl_phdr_info *info, size_t size, void *state)
{
	struct candidates *candidates = state;
	struct dynamic_module module = dynamic_describe(info);

	(void)size;
	if (dynamic_function(&module, candidates->name) &&
	    (!candidates->llvm_only || is_llvm(&module)))
		candidates->modules[candidates->count++] = module;
	return candidates->count == MAX_CANDIDATES;
}

static void *look_up(void *scope, const struct provided_function *function)
{
	void *address = function->version ? dlvsym(scope, function->name, function->version)
					  : dlsym(scope, function->name);

	if (!address)
		dlerror();
	return real_is_ours(address) ? NULL : address;
}

static void *look_up_in(const char *path, int mode, const struct provided_function *function)
{
	void *handle = path && *path ? dlopen(path, RTLD_LAZY | mode) : NULL;
	void *address = handle ? look_up(handle, function) : NULL;

	if (!handle)
		dlerror();
	else if (mode & RTLD_NOLOAD)
		REAL(dlclose)(handle);
	return address;
}

/* The caller's other imports go to one copy, and this one must go with them. */
static void *choose_copy(const struct candidates *candidates,
			 const struct provided_function *function, uint64_t code)
{
	struct dynamic_module user = dynamic_module_at(code);

	for (unsigned i = 0; i < candidates->count; i++) {
		const struct dynamic_module *copy = &candidates->modules[i];

		if (copy->start == user.start || dynamic_is_bound_to(&user, copy))
			return dynamic_function(copy, function->name);
	}

	/* None is bound yet. The loader will search the global scope, then the caller's own. */
	void *address = look_up(RTLD_NEXT, function);

	return address ? address : look_up_in(user.path, RTLD_NOLOAD, function);
}

static uint64_t answer_for(const void *address)
{
	struct dynamic_module module = dynamic_module_at((uint64_t)address);

	return (uint64_t)address | (is_llvm(&module) ? PROVIDED_BY_LLVM : 0);
}

static COLD uint64_t search(const struct provided_function *function, uint64_t code)
{
	KEEP_ERRNO;
	struct candidates candidates = {.name = function->name,
					.llvm_only = function->library == LIBRARY_LLVM};
	void *address = NULL;

	dl_iterate_phdr(add_candidate, &candidates);
	if (candidates.count > 1)
		address = choose_copy(&candidates, function, code);
	if (!address && candidates.count)
		address = dynamic_function(&candidates.modules[0], function->name);
	if (!address)
		address = look_up_in(libraries[function->library].fallback, RTLD_GLOBAL, function);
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
	uint64_t key = hash_step(hash_step(hash_step(0, modules_unloads()), (uint64_t)function),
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

/* The global scope comes first for every module, now and later. */
static __attribute__((constructor)) void resolve_global_providers(void)
{
	KEEP_ERRNO;
	bool loaded[LIBRARY_COUNT];

	for (unsigned library = 0; library < LIBRARY_COUNT; library++) {
		struct candidates candidates = {.name = libraries[library].mark};

		dl_iterate_phdr(add_candidate, &candidates);
		loaded[library] = candidates.count;
	}
	for (struct provided_function *each = first_provided; each < end_of_provided; each++) {
		void *address = loaded[each->library] ? look_up(RTLD_NEXT, each) : NULL;

		if (address)
			STORE(each->global, answer_for(address));
	}
}
