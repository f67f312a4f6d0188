#include "dump/profile/problem.h"

#include "dump/profile/utf8.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

bool problem_set(struct problem *problem, const char *format, ...)
{
	va_list arguments;

	if (problem->found)
		return false;
	problem->found = true;
	va_start(arguments, format);
	vsnprintf(problem->text, sizeof(problem->text), format, arguments);
	va_end(arguments);
	utf8_make_printable(problem->text, strlen(problem->text));
	return false;
}
