#include "dedicated/symbols/generated_name.h"

#include "dedicated/symbols/text.h"
#include "lib/common/memory.h"

#include <fnmatch.h>
#include <stdlib.h>

/* Cuts a final ":NUMBER" off the text, and returns the number or 0. */
static int cut_number(char *text)
{
	char *colon = strrchr(text, ':');

	if (!colon || !colon[1] || colon[1 + strspn(colon + 1, "0123456789")])
		return 0;
	*colon = '\0';
	return (int)(strtoul(colon + 1, NULL, 10) & INT32_MAX);
}

/* Paths have spaces, and so do the names of getters. */
static const char *space_before_script(const char *text)
{
	const char *space = strstr(text, " /") ?: strstr(text, " file://") ?: strrchr(text, ' ');

	return space ?: strchr(text, '\0');
}

/* JS:*fib /src/app.js:2:13, where the sign tells which compiler made this copy. */
static struct generated_name read_javascript(const char *text)
{
	const char *name = strchr(text, ':') + 1;

	name += strspn(name, "~^+*'");
	const char *space = space_before_script(name);
	struct generated_name read = {
		.identity = xasprintf("JS:%s", name),
		.name = space == name ? xstrdup("JS::{anonymous}")
				      : xasprintf("JS::%.*s", (int)(space - name), name),
	};

	if (!*space)
		return read;
	const char *script = space + 1;

	read.file = xstrdup(script + (starts_with(script, "file://") ? strlen("file://") : 0));
	int last = cut_number(read.file);

	read.line = cut_number(read.file) ?: last;
	read.role = starts_with(read.file, "node:") ? ROLE_SYSTEM : ROLE_PROGRAM;
	return read;
}

/* py::Pool.run:/src/pool.py */
static struct generated_name read_python(const char *text)
{
	const char *colon = strchr(text + strlen("py::"), ':');

	return (struct generated_name){xstrdup(text), xasprintf("%.*s", (int)(colon - text), text),
				       xstrdup(colon + 1), 0, ROLE_PROGRAM};
}

/* long app.Pool.run(int, long) */
static bool is_java(const char *text)
{
	const char *space = text + strcspn(text, " :(");

	if (*space != ' ')
		return false;
	size_t length = strcspn(space + 1, " :(");

	return space[1 + length] == '(' && memchr(space + 1, '.', length);
}

static struct generated_name read_java(const char *text)
{
	static const char *const libraries[] = {"java.", "javax.", "jdk.", "sun.", NULL};
	const char *name = strchr(text, ' ') + 1;

	return (struct generated_name){
		.identity = xstrdup(text),
		.name = xasprintf("%.*s", (int)strcspn(name, "("), name),
		.role = starts_with_any(name, libraries) ? ROLE_SYSTEM : ROLE_PROGRAM,
	};
}

struct generated_name generated_name_read(const char *text)
{
	static const char *const javascript[] = {
		"JS:", "Eval:", "Script:", "Function:", "LazyCompile:", "InterpretedFunction:",
		NULL};
	static const char *const runtimes_own[] = {"Builtin:", "BytecodeHandler:", "StubRoutines",
						   "I2C/C2I ", "vtable ",          "itable ",
						   NULL};

	if (starts_with_any(text, javascript))
		return read_javascript(text);
	if (fnmatch("py::*:*", text, 0) == 0)
		return read_python(text);
	if (is_java(text))
		return read_java(text);
	return (struct generated_name){
		.identity = xstrdup(text),
		.name = xstrdup(text),
		.role = starts_with_any(text, runtimes_own) || strcmp(text, "Interpreter") == 0
				? ROLE_SYSTEM
				: ROLE_PROGRAM,
	};
}
