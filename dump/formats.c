#include "dump/formats.h"

#include "dump/summary/summary.h"

#include <string.h>

const struct format formats[] = {
	{"json", "the conclusions, for scripts", summary_write, false},
	{0},
};

const struct format *format_find(const char *name)
{
	for (const struct format *format = formats; format->name; format++)
		if (strcmp(format->name, name) == 0)
			return format;
	return NULL;
}
