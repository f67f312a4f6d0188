#include "dedicated/serve/shell.h"

#include "lib/common/memory.h"

#include <ctype.h>
#include <stdbool.h>
#include <string.h>

/* A control character becomes a wildcard, which matches it and leaves the terminal alone. */
static char *quote(const char *text, bool is_pattern)
{
	char *word = xcalloc(2 * strlen(text) + sizeof("./"), 1);
	char *to = *text == '-' ? stpcpy(word, "./") : word;

	for (const char *at = text; *at; at++) {
		unsigned char letter = *at;

		if (is_pattern && letter == '%' && at[1] && strchr("phr%", at[1]))
			letter = *++at == '%' ? '%' : '*';
		else if (iscntrl(letter))
			letter = '?';
		else if (letter < 128 && !isalnum(letter) && !strchr("%+,-./:=@_", letter))
			*to++ = '\\';
		*to++ = (char)letter;
	}
	return word;
}

char *shell_word(const char *path)
{
	return quote(path, false);
}

char *shell_wildcard(const char *pattern)
{
	return quote(pattern, true);
}
