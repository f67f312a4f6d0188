#include "dump/profile/named_groups.h"

#include "lib/common/intern.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#define DIGITS "0123456789"
#define SEPARATORS " #-_:./"

/* The name less its serial number: the last number that ends it, or is a word of its own. */
static char *kind_of(const char *name)
{
	const char *start = strchr(name, '\0');
	const char *end = start;

	for (const char *at = name; *(at += strcspn(at, DIGITS));) {
		const char *after = at + strspn(at, DIGITS);

		if (at > name &&
		    (!*after || (strchr(SEPARATORS, at[-1]) && !isalpha((unsigned char)*after)))) {
			start = at;
			end = after;
		}
		at = after;
	}
	while (start > name && strchr(SEPARATORS, start[-1]))
		start--;
	return xasprintf("%.*s%s", (int)(start - name), name,
			 end[strspn(end, SEPARATORS)] ? end : "");
}

struct kind_key {
	int32_t group, name;
};

/* The first threads of processes are named after those, and a team is one whatever its names. */
static bool may_split(const struct profile *profile, const struct thread *thread)
{
	return thread->group >= 0 && !profile->groups.items[thread->group].openmp &&
	       strcmp(profile->groups.items[thread->group].name, "main") != 0;
}

void profile_group_by_names(struct profile *profile)
{
	struct intern names = {0};
	struct intern kinds = INTERN_WITH(int32_t); /* struct kind_key -> its new group, or 0 */
	int32_t *kind_counts = xcalloc(profile->groups.count, sizeof(*kind_counts));
	int32_t *thread_kinds = xcalloc(profile->threads.count, sizeof(*thread_kinds));

	FOR_EACH (thread, &profile->threads) {
		if (!may_split(profile, thread))
			continue;
		char *name = kind_of(thread->name);
		struct kind_key key = {thread->group, intern_string(&names, name)};
		bool added;

		thread_kinds[thread - profile->threads.items] =
			intern_add(&kinds, &key, sizeof(key), &added);
		kind_counts[thread->group] += added;
		free(name);
	}
	FOR_EACH (thread, &profile->threads) {
		if (thread->group < 0 || kind_counts[thread->group] < 2)
			continue;
		int32_t kind = thread_kinds[thread - profile->threads.items];
		const struct kind_key *key = intern_key(&kinds, kind);
		const char *name = intern_key(&names, key->name);
		int32_t *group = intern_value(&kinds, kind);

		if (!*name)
			continue;
		if (!*group) {
			struct group part = profile->groups.items[key->group];

			part.name = profile_keep_string(profile, name, strlen(name));
			*group = (int32_t)profile->groups.count;
			VECTOR_PUSH(&profile->groups, part);
		}
		thread->group = *group;
	}
	intern_clear(&names);
	intern_clear(&kinds);
	free(kind_counts);
	free(thread_kinds);
}
