/* Advice on cache lines that threads take from each other. */
#include "dump/model/5-findings/brief.h"
#include "dump/profile/frames.h"

#include <stdlib.h>
#include <string.h>

#define MOST_NAMED 3

/* The first few of some names, each once. */
struct names {
	struct phrase items[MOST_NAMED];
	int count;
	bool has_more;
};

static void add_name(struct names *names, struct phrase name)
{
	for (int i = 0; i < names->count; i++)
		if (strcmp(names->items[i].text, name.text) == 0)
			return;
	if (names->count < MOST_NAMED)
		names->items[names->count++] = name;
	else
		names->has_more = true;
}

static struct phrase say_names(const struct names *names)
{
	struct phrase list = {""};

	for (int i = 0; i < names->count; i++)
		list = say("%s%s%.120s", list.text,
			   i == 0                                      ? ""
			   : i == names->count - 1 && !names->has_more ? " and "
								       : ", ",
			   names->items[i].text);
	return say("%s%s", list.text, names->has_more ? " and more" : "");
}

/* The uses of a waste's lines, in words. */
struct usage {
	const struct waste *waste;
	const struct line_use *first;
	const struct line_use *rival; /* the first of other bytes by another thread, or NULL */
	struct names data, offsets, writers, readers, threads;
};

static bool is_rival(const struct line_use *use, const struct line_use *first)
{
	if (use->offset == first->offset)
		return false;
	FOR_EACH (thread, &use->threads)
		if (first->threads.count == 0 || *thread != first->threads.items[0])
			return true;
	return false;
}

static struct usage describe_uses(const struct brief *brief)
{
	const struct profile *profile = brief->profile;
	const struct waste *waste = &profile->wastes.items[brief->suspect->waste];
	struct usage usage = {waste, .first = waste->uses.items};

	FOR_EACH (use, &waste->uses) {
		if (use->threads.count == 0 && use != usage.first)
			continue;
		if (!usage.rival && is_rival(use, usage.first))
			usage.rival = use;
		if (*use->variable)
			add_name(&usage.data, say("%s", use->instance));
		else
			add_name(&usage.offsets, say("%d", use->offset));
		if (use->threads.count > 0)
			add_name(use->writes ? &usage.writers : &usage.readers,
				 say_location(profile, use->location));
		FOR_EACH (thread, &use->threads)
			add_name(&usage.threads, say("%s", profile->threads.items[*thread].name));
	}
	return usage;
}

/* "hits[] (stats.c:12)", "heap data in count_hits". */
static struct phrase say_data(const struct brief *brief, const struct line_use *use)
{
	if (!*use->variable)
		return say("%s data in %s", use->memory, brief->name);
	return say_place(brief->profile, use->variable, use->file, use->line);
}

static struct phrase say_evidence(const struct usage *usage)
{
	struct phrase writers = say_names(&usage->writers);
	struct phrase readers = say_names(&usage->readers);
	struct phrase text = say("Threads wait for a cache line that %s write in %s",
				 say_names(&usage->threads).text, writers.text);

	if (!*writers.text)
		text = say("Threads wait for a cache line that keeps changing, and is read in %s "
			   "by %s",
			   readers.text, say_names(&usage->threads).text);
	else if (*readers.text && strcmp(readers.text, writers.text) != 0)
		text = say(
			"Threads wait for a cache line that is written in %s and read in %s, by %s",
			writers.text, readers.text, say_names(&usage->threads).text);
	if (usage->data.count > 2)
		text = say("%s. They use %s", text.text, say_names(&usage->data).text);
	else if (usage->offsets.count > 1)
		text = say("%s. They use it at bytes %s", text.text,
			   say_names(&usage->offsets).text);
	return say("%s.%s", text.text,
		   usage->waste->may_be_free
			   ? " The gain is rough: processors hide much of the cost of brief stalls."
			   : "");
}

struct advice advise_on_false_sharing(const struct brief *brief)
{
	struct usage usage = describe_uses(brief);
	const struct line_use *first = usage.first;

	if (!first)
		return advise_on_waste(brief);
	if (usage.waste->is_interleaved)
		return (struct advice){
			say("threads write alternate elements of %s", say_data(brief, first).text),
			say("%s take turns along it in %s, so each of its cache lines goes to all "
			    "of them. The gain is rough, and may be larger.",
			    say_names(&usage.threads).text, say_names(&usage.writers).text),
			say("give each thread one block of neighbouring elements, or whole rows."),
		};
	struct advice advice = {
		say("threads' own parts of %s share a cache line", say_data(brief, first).text),
		say_evidence(&usage),
		say("pad each thread's part to a line of its own (alignas(64)%s), or work on a "
		    "local copy and store it at the end.",
		    strcmp(first->memory, "heap") == 0 ? ", aligned_alloc" : ""),
	};

	if (!usage.rival || !*first->variable || !*usage.rival->variable)
		return advice;
	advice.title =
		say("%s shares a cache line with %s",
		    say_place(brief->profile, first->instance, first->file, first->line).text,
		    usage.rival->instance);
	if (!strstr(first->variable, "[]") || !strstr(usage.rival->variable, "[]"))
		advice.hint = say("pad them apart, so that what is written often has a line of its "
				  "own (alignas(64)).");
	return advice;
}

static bool entry_is_under(const struct brief *brief, const struct entry *entry,
			   const char *const *name_parts)
{
	struct stack stack = {0};
	bool found = false;

	stack_of_activity(&stack, brief->profile, entry_activity(brief->run, entry));
	for (size_t i = stack.frames.count; i-- > stack.first_own && !found;) {
		struct frame frame = stack.frames.items[i];

		if (frame.kind != FRAME_CODE)
			continue;
		if (function_is_programs(brief->profile, frame.index))
			break;
		for (const char *const *part = name_parts; *part; part++)
			found |= strstr(function_name(brief->profile, frame.index), *part) != NULL;
	}
	free(stack.frames.items);
	return found;
}

/* Those who only read beside the culprit may lose more than it does. */
static bool is_under(const struct brief *brief, const char *const *name_parts)
{
	double under_ns = 0;
	double all_ns = 0;

	FOR_EACH (clue, &brief->suspect->clues) {
		all_ns += clue->time_ns;
		if (entry_is_under(brief, &brief->run->entries.items[clue->root], name_parts))
			under_ns += clue->time_ns;
	}
	return under_ns > SIZEABLE * all_ns;
}

#define IS_UNDER(brief, ...) is_under(brief, (const char *const[]){__VA_ARGS__, NULL})

struct advice advise_on_true_sharing(const struct brief *brief)
{
	struct usage usage = describe_uses(brief);

	if (!usage.first)
		return advise_on_waste(brief);
	struct phrase data = say_data(brief, usage.first);
	struct advice advice = {
		say("threads take %s from each other's caches", data.text),
		say_evidence(&usage),
		say("keep it for each thread and combine them when it is needed, or update it in "
		    "batches."),
	};

	if (IS_UNDER(brief, "shared_ptr", "_Sp_counted", "__shared_count", "Arc<")) {
		advice.title = say("threads keep changing one reference count, in %s", brief->name);
		advice.hint = say("pass a reference instead of copying the pointer, or give each "
				  "thread an object of its own.");
	} else if (IS_UNDER(brief, "rwlock", "shared_mutex")) {
		advice.title =
			say("every reader writes to the lock %s",
			    *usage.first->variable ? data.text : say("in %s", brief->name).text);
		advice.hint =
			say("take it once for many reads, keep a lock for each thread, or let "
			    "readers use a copy that never changes.");
	}
	return advice;
}
