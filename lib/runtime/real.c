#include "lib/runtime/real.h"

#include <dlfcn.h>
#include <gnu/libc-version.h>

static void *look_up(void *scope, const struct real_function *function)
{
	void *plain = dlsym(scope, function->name);
	void *exact = function->version ? dlvsym(scope, function->name, function->version) : plain;

	/* The loader binds to a definition that has no version, but dlvsym() passes over it. */
	return plain && plain != exact && real_is_libc(exact) && !real_is_libc(plain) ? plain
										      : exact;
}

COLD void *real_resolve(struct real_function *function)
{
	KEEP_ERRNO;
	void *address = look_up(RTLD_NEXT, function);

	/* Nothing comes next if libc was loaded first; then the default is not a wrapper. */
	if (!address) {
		address = look_up(RTLD_DEFAULT, function);
		if (real_is_ours(address))
			address = NULL;
		dlerror();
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
	return share_a_module(address, gnu_get_libc_version());
}
