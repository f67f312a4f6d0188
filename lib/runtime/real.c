#include "lib/runtime/real.h"

#include "lib/runtime/dynamic.h"
#include "lib/runtime/glibc_threads.h"

#include <dlfcn.h>
#include <gnu/libc-version.h>

static const struct link_map *link_of(const void *address)
{
	void *link = NULL;
	Dl_info unused;

	dladdr1(address, &unused, &link, RTLD_DL_LINKMAP);
	return link;
}

static const struct link_map *own_link(void)
{
	static const struct link_map *known;

	if (!LOAD(known))
		STORE(known, link_of(&known));
	return LOAD(known);
}

static void *first_definition(const struct link_map *link, const struct link_map *end,
			      const char *name)
{
	void *address = NULL;

	for (; link != end && !address; link = link->l_next) {
		struct dynamic_module module = {.bias = link->l_addr,
						.start = link->l_addr,
						.end = UINT64_MAX,
						.entries = link->l_ld};

		address = dynamic_function(&module, name);
	}
	return address;
}

/* Not dlsym(): before glibc 2.34 it calls calloc(), and an allocator's locks lead back here. */
COLD void *real_resolve(struct real_function *function)
{
	KEEP_ERRNO;
	const struct link_map *own = own_link();
	const struct link_map *start =
		function->skips_wrappers ? link_of(gnu_get_libc_version()) : own->l_next;
	void *address = first_definition(start, NULL, function->name);

	/* Nothing comes next if libc was loaded first. */
	if (!address) {
		const struct link_map *program = own;

		while (program->l_prev)
			program = program->l_prev;
		address = first_definition(program, own, function->name);
	}
	STORE(function->address, address);
	return address;
}

void real_resolve_all(void)
{
	for (struct real_function *function = first_real; function < end_of_reals; function++)
		real_address(function);
}

static bool share_a_module(const void *one, const void *other)
{
	Dl_info first;
	Dl_info second;

	return dladdr(one, &first) && dladdr(other, &second) && first.dli_fbase == second.dli_fbase;
}

bool real_is_libc(const void *address)
{
	return share_a_module(address, gnu_get_libc_version()) ||
	       share_a_module(address, glibc_threads_code());
}
