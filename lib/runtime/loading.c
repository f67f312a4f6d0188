/*
 * The start-up code that compilers link into every module calls __gmon_start__, if there is one.
 * Inside dlopen() that happens under the loader's lock, so the list of modules stands still and
 * nothing needs locking here. Unloading needs no notice: it matters once the place is used again.
 */
#include "lib/runtime/loading.h"

#include "lib/runtime/imports.h"
#include "lib/runtime/modules.h"
#include "lib/runtime/provider.h"

static bool is_noticed;

static uint32_t update(uint64_t newcomer)
{
	uint32_t load_number = modules_update(newcomer);

	if (load_number)
		provider_note_modules(load_number);
	return load_number;
}

void loading_start(void)
{
	KEEP_ERRNO;

	if (!modules_load_number())
		imports_divert(update(0), 0);
}

bool loading_is_noticed(void)
{
	return LOAD(is_noticed);
}

/* See lib/qprof.map for the version. */
EXPORT void wrap_gmon_start(void);
WRAP_VERSION(wrap_gmon_start, "__gmon_start__@QPROF_FIRST");

void wrap_gmon_start(void)
{
	KEEP_ERRNO;

	STORE(is_noticed, true);
	loading_start();

	const struct module *caller = modules_find(CALL_SITE);

	/* Those that the program starts with are initialized without the lock. */
	if (caller && caller->load_number == 1)
		return;

	uint32_t load_number = update(CALL_SITE);

	imports_divert(load_number, CALL_SITE);
	if (load_number)
		provider_note_global_scope();
}

static int update_once(struct dl_phdr_info *info, size_t size, void *unused)
{
	(void)info, (void)size, (void)unused;
	update(0);
	return 1;
}

void loading_catch_up(void)
{
	dl_iterate_phdr(update_once, NULL);
}
