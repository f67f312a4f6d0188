/* gcc leaves out every function whose qualified name, or file, contains a listed text. */
#include "dump/analysis/exclusions.h"

#include "dump/analysis/words.h"

#include <stdlib.h>
#include <string.h>

/* A function this short, called this often, is mostly hooks. */
#define TINY_FUNCTION_NS 100
#define HOT_CALL_SHARE 0.02
#define MOST_EXCLUDED 12

#define IDENTIFIER "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"
#define OPERATORS "[]()+-*/%<>=&|^~"

static bool is_tiny(const struct function_row *row)
{
	return row->self.state_ns[STATE_BUSY] <= TINY_FUNCTION_NS * row->calls;
}

static bool is_hot_and_tiny(const struct function_row *row, double all_calls)
{
	return row->calls > HOT_CALL_SHARE * all_calls && is_tiny(row);
}

static const char *start_of_identifier(const char *name, const char *end)
{
	while (end > name && strchr(IDENTIFIER, end[-1]))
		end--;
	return end;
}

/* A function's own name, without its scopes and its template arguments. */
struct own_name {
	const char *start, *end;
};

/* Empty if it has none that gcc would spell alike, as a lambda has not. */
static struct own_name find_own_name(const char *name)
{
	const char *start = name;
	int depth = 0;

	for (const char *at = name; *at; at++) {
		if (at == start && strncmp(at, "operator", strlen("operator")) == 0 &&
		    strspn(at, IDENTIFIER) == strlen("operator")) {
			const char *end = at + strlen("operator");

			end += strspn(end, OPERATORS);
			return (struct own_name){start, *end ? start : end};
		}
		depth += (*at == '<') - (*at == '>');
		if (depth == 0 && at[0] == ':' && at[1] == ':')
			start = at + 2;
	}

	const char *end = start + strspn(start, IDENTIFIER);

	return (struct own_name){start, !*end || *end == '<' ? end : start};
}

/* Overloads and other instances of a template go with it, if they are tiny too. */
static bool is_namesake(const char *name, struct own_name own)
{
	struct own_name other = find_own_name(name);

	return other.end - other.start == own.end - own.start &&
	       strncmp(other.start, own.start, (size_t)(own.end - own.start)) == 0;
}

static bool drops_others(const struct analysis *analysis, const char *pattern, struct own_name own,
			 double all_calls)
{
	bool has_scope = *pattern != ':' && strchr(pattern, ':');

	FOR_EACH (row, &analysis->functions) {
		if (!(row->calls > 0) || is_hot_and_tiny(row, all_calls))
			continue;
		const char *name = function_name(analysis->profile, row->function);
		/* A short pattern may be anywhere in the arguments that a long name has lost. */
		bool may_match = strstr(name, pattern) ||
				 (!has_scope && strstr(name, "...") &&
				  function_is_programs(analysis->profile, row->function));

		if (may_match && !(is_tiny(row) && is_namesake(name, own)))
			return true;
	}
	return false;
}

/* "::at", or else "Grid::at"; "" if both are in the names of other functions. */
static struct phrase choose_pattern(const struct analysis *analysis, const char *name,
				    double all_calls)
{
	struct own_name own = find_own_name(name);
	const char *colons = own.start > name ? own.start - 2 : name;
	const char *starts[] = {colons, start_of_identifier(name, colons)};

	for (size_t i = 0; i < ARRAY_LENGTH(starts) && own.end > own.start; i++) {
		struct phrase pattern = say("%.*s", (int)(own.end - starts[i]), starts[i]);

		if (!drops_others(analysis, pattern.text, own, all_calls))
			return pattern;
	}
	return (struct phrase){""};
}

static const char *file_of(const struct profile *profile, int32_t function)
{
	int32_t file = profile->functions.items[function].file;

	return file < 0 ? "" : profile->files.items[file];
}

/* A folder of the system's headers that has this function, and none of the program's; or "". */
static const char *choose_folder(const struct analysis *analysis, int32_t function)
{
	static const char *const folders[] = {"/usr/include/", "/include/c++/", "/lib/gcc/"};
	const struct profile *profile = analysis->profile;

	for (size_t i = 0; i < ARRAY_LENGTH(folders); i++) {
		bool fits = strstr(file_of(profile, function), folders[i]);

		FOR_EACH (row, &analysis->functions)
			fits = fits && !(function_is_programs(profile, row->function) &&
					 strstr(file_of(profile, row->function), folders[i]));
		if (fits)
			return folders[i];
	}
	return "";
}

struct list {
	struct phrase items; /* each after a comma */
	int count;
};

static void list_add(struct list *list, const char *item)
{
	if (!*item || list->count == MOST_EXCLUDED ||
	    strlen(list->items.text) + strlen(item) + 2 >= sizeof(list->items.text) ||
	    strstr(say("%s,", list->items.text).text, say(",%s,", item).text))
		return;
	list->items = say("%s,%s", list->items.text, item);
	list->count++;
}

static char *list_flag(const struct list *list, const char *kind)
{
	const char *items = list->items.text;
	const char *quote = strstr(items, "operator") ? "'" : "";

	return list->count ? xasprintf(" -finstrument-functions-exclude-%s-list=%s%s%s", kind,
				       quote, items + 1, quote)
			   : xstrdup("");
}

char *exclusion_flags(const struct analysis *analysis, double all_calls)
{
	const struct profile *profile = analysis->profile;
	struct list names = {0};
	struct list folders = {0};

	FOR_EACH (row, &analysis->functions) {
		if (!is_hot_and_tiny(row, all_calls) ||
		    profile->functions.items[row->function].has_no_hooks)
			continue;
		if (function_is_programs(profile, row->function))
			list_add(&names,
				 choose_pattern(analysis, function_name(profile, row->function),
						all_calls)
					 .text);
		else
			list_add(&folders, choose_folder(analysis, row->function));
	}

	char *by_name = list_flag(&names, "function");
	char *by_file = list_flag(&folders, "file");
	char *flags = xasprintf("%s%s", by_name, by_file);

	free(by_name);
	free(by_file);
	return flags;
}
