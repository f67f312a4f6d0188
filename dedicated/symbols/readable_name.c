#include "dedicated/symbols/readable_name.h"

#include "dedicated/symbols/text.h"
#include "lib/common/memory.h"

#include <ctype.h>
#include <stdlib.h>

#define COMFORTABLE_LENGTH 100
#define DEEPEST_ARGUMENTS 4
#define LONGEST_NAME 16384 /* the edits below are quadratic */

/* Every edit shortens the name, so all are made in place. */
static void replace(char *start, const char *end, const char *text)
{
	size_t length = strlen(text);

	memmove(start + length, end, strlen(end) + 1);
	for (size_t i = 0; i < length; i++)
		start[i] = text[i];
}

static void replace_all(char *name, const char *old, const char *new)
{
	for (char *at = name; (at = strstr(at, old));)
		replace(at, at + strlen(old), new);
}

/* Just past the bracket that closes the one at `open`, or NULL. */
static char *past_closing(char *open, char closing)
{
	int depth = 0;

	for (char *at = open; *at; at++) {
		if (*at == *open)
			depth++;
		else if (*at == closing && --depth == 0)
			return at + 1;
	}
	return NULL;
}

/* Drops each template argument that starts with `prefix`, which ends in its own <. */
static void drop_argument(char *name, const char *prefix)
{
	for (char *at = name; (at = strstr(at, prefix));) {
		const char *end = past_closing(at + strlen(prefix) - 1, '>');

		if (!end)
			return;
		replace(at, end, "");
	}
}

static bool follows(const char *name, const char *at, const char *word)
{
	return (size_t)(at - name) >= strlen(word) && starts_with(at - strlen(word), word);
}

/* solve(int) const::{lambda(int)#1} becomes solve::{lambda#1}. */
static void drop_parameters(char *name)
{
	for (char *open = name; (open = strchr(open, '('));) {
		char *end = past_closing(open, ')');

		if (!end)
			return;
		if (starts_with(end, " const::"))
			end += strlen(" const");
		if (follows(name, open, "lambda") ||
		    (starts_with(end, "::") && !follows(name, open, "operator")))
			replace(open, end, "");
		else
			open++;
	}
}

static void drop_library_noise(char *name)
{
	static const char *const default_arguments[] = {
		", std::allocator<", ", std::char_traits<", ", std::default_delete<",
		", std::less<",      ", std::equal_to<",    ", std::hash<",
	};

	replace_all(name, "std::__cxx11::", "std::");
	replace_all(name, "std::__1::", "std::");
	replace_all(name, "::_V2::", "::");
	replace_all(name, "[abi:cxx11]", "");
	for (size_t i = 0; i < ARRAY_LENGTH(default_arguments); i++)
		drop_argument(name, default_arguments[i]);
	for (char *at = name; (at = strstr(at, " >"));) {
		replace(at, at + 1, "");
		at -= at > name;
	}
	replace_all(name, "std::basic_string<char>", "std::string");
}

/* Whether the < at `open` starts template arguments, unlike those of operator<< or <T as Trait>. */
static bool opens_arguments(const char *name, const char *open)
{
	return open > name && !follows(name, open, "operator") &&
	       (isalnum((unsigned char)open[-1]) || open[-1] == '_' || open[-1] == '}');
}

static void elide_arguments(char *name, int kept_depth)
{
	int depth = 0;

	for (char *at = name; *at; at++) {
		if (*at == '>' && depth > 0)
			depth--;
		if (*at != '<' || !opens_arguments(name, at) || depth++ < kept_depth)
			continue;
		const char *end = past_closing(at, '>');

		if (end && (size_t)(end - at) > strlen("<...>"))
			replace(at, end, "<...>");
	}
}

/* Where the closure type starts, in the name of a lambda's call operator; or NULL. */
static char *find_closure(char *name, char **end)
{
	*end = NULL;
	for (char *at = name; (at = strstr(at, "::operator()")); at++) {
		char *rest = at + strlen("::operator()");

		if (*rest == '<')
			rest = past_closing(rest, '>');
		if (rest && !*rest) {
			*end = at;
			break;
		}
	}
	if (!*end)
		return NULL;
	char *start = *end;

	while (start > name && !follows(name, start, "::"))
		start--;
	/* clang calls the closures of a local function $_0, $_1 and so on. */
	return starts_with(start, "{lambda") || starts_with(start, "$_") ? start : NULL;
}

/* Frees `name`. */
static char *name_lambda(char *name, int line)
{
	char *end;
	char *closure = find_closure(name, &end);

	if (!closure)
		return name;
	*end = '\0';
	if (!line)
		return name;
	char *named = xasprintf("%.*s{lambda:%d}", (int)(closure - name), name, line);

	free(name);
	return named;
}

char *readable_name(const char *name, int line)
{
	char *text = xasprintf("%.*s", LONGEST_NAME, name);

	if (!strpbrk(text, ":<["))
		return text;
	replace_all(text, "(anonymous namespace)::", "");
	drop_parameters(text);
	replace_all(text, "<lambda>", "{lambda}");
	drop_library_noise(text);
	text = name_lambda(text, line);
	for (int depth = DEEPEST_ARGUMENTS; depth >= 0 && strlen(text) > COMFORTABLE_LENGTH;
	     depth--)
		elide_arguments(text, depth);
	return text;
}
