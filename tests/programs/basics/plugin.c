/* Loaded and unloaded by stacks.c. */
#include "basics.h"

REAL_CALL void plugin_work(void)
{
	WORK(150);
}

void plugin_run(void)
{
	plugin_work();
	NO_TAIL_CALL();
}
