#include "dump/analysis/short_names.h"

#include "dump/profile/utf8.h"

#include <stdio.h>
#include <string.h>

/* A name that is cut further no longer says what it is. */
#define NARROWEST_NAME 20
/* A name that is longer hides the sentence that it stands in. */
#define WIDEST_NAME 60

static struct phrase fold_templates(const char *name)
{
	struct phrase folded = {""};
	char *end = folded.text;
	int depth = 0;

	for (; *name && end < folded.text + sizeof(folded.text) - sizeof("<…"); name++) {
		depth -= *name == '>' && depth > 0;
		if (depth == 0)
			*end++ = *name;
		if (*name == '<' && strchr(name, '>') && depth++ == 0)
			end = stpcpy(end, "…");
	}
	return say("%s", folded.text);
}

/* Takes the outermost part off the name with the most parts, if that leaves it `kept`. */
static bool drop_scope(struct phrase *text, const char *separator, int kept)
{
	char *deepest = NULL;
	int most = kept;

	for (char *word = text->text; *word; word += strspn(word, " (")) {
		char *end = word + strcspn(word, " (");
		char *start = word + strspn(word, "[") +
			      (strncmp(word, "…/", strlen("…/")) ? 0 : strlen("…/"));
		int parts = 1;

		for (char *at = start; (at = strstr(at, separator)) && at < end; at++)
			parts++;
		if (parts > most) {
			most = parts;
			deepest = start;
		}
		word = end;
	}
	if (!deepest)
		return false;
	bool marks = *deepest == '/';

	*text = say("%.*s%s%s", (int)(deepest - text->text), text->text, marks ? "…/" : "",
		    strstr(deepest + marks, separator)
			    ? strstr(deepest + marks, separator) + strlen(separator)
			    : deepest + marks);
	return true;
}

/* Of "mutex in a from b from c", the last caller is the one that tells it from others. */
static bool drop_caller(struct phrase *text)
{
	const char *first = strstr(text->text, " from ");
	const char *second = first ? strstr(first + 1, " from ") : NULL;

	if (second)
		*text = say("%.*s%s", (int)(first - text->text), text->text, second);
	return second != NULL;
}

/* "mutex in a from b" becomes "mutex under b". */
static bool drop_callee(struct phrase *text)
{
	const char *callee = strstr(text->text, "in ");
	const char *caller = callee ? strstr(callee, " from ") : NULL;

	if (!caller || (callee > text->text && callee[-1] != ' '))
		return false;
	*text = say("%.*sunder %s", (int)(callee - text->text), text->text,
		    caller + strlen(" from "));
	return true;
}

/* Takes out the last " (file:line)". */
static bool drop_line(struct phrase *text)
{
	const char *start = NULL;
	int length = 0;

	for (const char *at = text->text; (at = strstr(at, " (")); at++) {
		int end = 0;

		sscanf(at, " (%*[^ :()]:%*[0-9])%n", &end);
		start = end ? at : start;
		length = end ?: length;
	}
	if (start)
		*text = say("%.*s%s", (int)(start - text->text), text->text, start + length);
	return start != NULL;
}

static struct phrase drop_parts(const char *name, int width)
{
	if (utf8_width(name) <= width)
		return say("%s", name);
	struct phrase text = fold_templates(name);

	while (utf8_width(text.text) > width &&
	       (drop_scope(&text, "::", 2) || drop_caller(&text) || drop_scope(&text, "/", 1) ||
		drop_scope(&text, "::", 1) || drop_callee(&text)))
		;
	return text;
}

struct phrase say_within(const char *name, int width)
{
	struct phrase text = drop_parts(name, width);
	int excess = utf8_width(text.text) - width;

	if (excess <= 0)
		return text;
	const char *cut = utf8_skip(text.text, width / 2);

	return say("%.*s…%s", (int)(cut - text.text), text.text, utf8_skip(cut, excess + 1));
}

static void prefer_longer(const char **longest, const char *name, const char *sentence)
{
	if (strlen(name) > strlen(*longest) && strstr(sentence, name))
		*longest = name;
}

static const char *longest_name_in(const struct profile *profile, const char *sentence)
{
	const char *longest = "";

	FOR_EACH (function, &profile->functions)
		prefer_longer(&longest, function->name, sentence);
	FOR_EACH (object, &profile->objects)
		prefer_longer(&longest, object->name, sentence);
	FOR_EACH (group, &profile->groups)
		prefer_longer(&longest, group->name, sentence);
	FOR_EACH (target, &profile->targets)
		prefer_longer(&longest, *target, sentence);
	return longest;
}

static struct phrase replace_name(const char *sentence, const char *name, struct phrase shorter)
{
	const char *at = strstr(sentence, name);

	return say("%.*s%s%s", (int)(at - sentence), sentence, shorter.text, at + strlen(name));
}

struct phrase say_with_short_names(const struct profile *profile, const char *sentence)
{
	struct phrase text = say("%s", sentence);

	for (const char *name;
	     utf8_width(name = longest_name_in(profile, text.text)) > WIDEST_NAME;)
		text = replace_name(text.text, name, say_within(name, WIDEST_NAME));
	return text;
}

static struct phrase shorten_names(const struct profile *profile, const char *sentence, int width,
				   struct phrase (*shorten)(const char *name, int width))
{
	struct phrase text = say("%s", sentence);

	for (int excess; (excess = utf8_width(text.text) - width) > 0;) {
		const char *name = longest_name_in(profile, text.text);
		int room = utf8_width(name) - excess;
		struct phrase shorter =
			shorten(name, room > NARROWEST_NAME ? room : NARROWEST_NAME);

		if (strcmp(shorter.text, name) == 0)
			break;
		text = replace_name(text.text, name, shorter);
	}
	return text;
}

struct phrase say_sentence_within(const struct profile *profile, const char *sentence, int width)
{
	struct phrase text = shorten_names(profile, sentence, width, drop_parts);

	while (utf8_width(text.text) > width && drop_line(&text))
		;
	return say_within(shorten_names(profile, text.text, width, say_within).text, width);
}
