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
	struct names data, offsets, writers, readers, threads;
	bool is_one_array; /* all uses are of elements of one variable */
};

static struct usage describe_uses(const struct brief *brief)
{
	const struct profile *profile = brief->profile;
	struct usage usage = {&profile->wastes.items[brief->suspect->waste], .is_one_array = true};

	FOR_EACH (use, &usage.waste->uses) {
		const char *first = usage.waste->uses.items[0].variable;
		const char *element = strstr(first, "[]");

		if (*use->variable)
			add_name(&usage.data, say("%s", usage.waste->kind == WASTE_FALSE_SHARING
								? use->instance
								: use->variable));
		else
			add_name(&usage.offsets, say("%d", use->offset));
		usage.is_one_array &= element && strncmp(use->variable, first,
							 (size_t)(element - first) + 2) == 0;
		add_name(use->writes ? &usage.writers : &usage.readers,
			 say_location(profile, use->location));
		FOR_EACH (thread, &use->threads)
			add_name(&usage.threads, say("%s", profile->threads.items[*thread].name));
	}
	return usage;
}

/* "hits[0] and hits[1] (stats.c:12)", "heap data". */
static struct phrase say_data(const struct brief *brief, const struct usage *usage)
{
	const struct line_use *first = &usage->waste->uses.items[0];

	if (usage->data.count == 0)
		return say("%s data", first->memory);
	return say_place(brief->profile, say_names(&usage->data).text, first->file, first->line);
}

static struct phrase say_evidence(const struct brief *brief, const struct usage *usage)
{
	struct phrase reads = usage->readers.count
				      ? say(", and read it in %s", say_names(&usage->readers).text)
				      : (struct phrase){""};
	struct phrase offsets = usage->offsets.count > 1 ? say(" They use its bytes %s.",
							       say_names(&usage->offsets).text)
							 : (struct phrase){""};

	return say("Waiting for the line takes %s. Threads %s write it in %s%s.%s",
		   say_wasted(brief).text, say_names(&usage->threads).text,
		   say_names(&usage->writers).text, reads.text, offsets.text);
}

struct advice advise_on_false_sharing(const struct brief *brief)
{
	struct usage usage = describe_uses(brief);

	if (usage.waste->uses.count == 0)
		return advise_on_waste(brief);
	struct advice advice = {
		usage.data.count > 1
			? say("%s lie in one cache line", say_data(brief, &usage).text)
			: say("threads use different parts of one cache line of %s, in %s",
			      say_data(brief, &usage).text, brief->name),
		say_evidence(brief, &usage),
		say("pad each thread's part to a line of its own (alignas(64)%s), or work on a "
		    "local copy and store it at the end.",
		    strcmp(usage.waste->uses.items[0].memory, "heap") == 0 ? ", aligned_alloc"
									   : ""),
	};

	if (usage.data.count > 1 && !usage.is_one_array)
		advice.hint = say("pad them apart, so that what is written often has a line of its "
				  "own (alignas(64)).");
	return advice;
}

static bool is_under(const struct brief *brief, const char *const *name_parts)
{
	struct stack stack = {0};
	bool found = false;

	stack_of_activity(&stack, brief->profile, entry_activity(brief->run, brief->main_entry));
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

#define IS_UNDER(brief, ...) is_under(brief, (const char *const[]){__VA_ARGS__, NULL})

struct advice advise_on_true_sharing(const struct brief *brief)
{
	struct usage usage = describe_uses(brief);

	if (usage.waste->uses.count == 0)
		return advise_on_waste(brief);
	struct phrase data = say_data(brief, &usage);
	struct advice advice = {
		usage.data.count
			? say("threads keep taking %s from each other's caches", data.text)
			: say("threads keep taking the same %s from each other's caches, in %s",
			      data.text, brief->name),
		say_evidence(brief, &usage),
		say("keep it for each thread and combine them when it is needed, or update it in "
		    "batches."),
	};

	if (IS_UNDER(brief, "shared_ptr", "_Sp_counted", "__shared_count", "Arc<")) {
		advice.title = say("threads keep changing one reference count, in %s", brief->name);
		advice.hint = say("pass a reference instead of copying the pointer, or give each "
				  "thread an object of its own.");
	} else if (IS_UNDER(brief, "rwlock", "shared_mutex")) {
		advice.title = say("every reader writes to the lock %s",
				   usage.data.count ? data.text : say("in %s", brief->name).text);
		advice.hint =
			say("take it once for many reads, keep a lock for each thread, or let "
			    "readers use a copy that never changes.");
	}
	return advice;
}
