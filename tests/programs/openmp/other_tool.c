/* An OMPT tool that only says that it was asked. */
#include <stdio.h>

void *ompt_start_tool(unsigned version, const char *runtime);

void *ompt_start_tool(unsigned version, const char *runtime)
{
	(void)version, (void)runtime;
	puts("tool");
	return NULL;
}
