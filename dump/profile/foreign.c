#include "dump/profile/foreign.h"

#include <fnmatch.h>

/* These often come with their symbols and lines. */
static const char language_tools[] =
	"*/@(?(lib)@(python|pypy|perl|ruby|php|lua|luajit|node|julia|clang)*([-0-9.m])?(.so*)|"
	"libjvm.so|libR.so|cc1?(plus|obj)|f951|lto1|libLLVM*|libclang-cpp*|librustc_*)";
static const char installed[] = "/@(usr|bin|sbin|lib|lib64|snap|nix)/*";

bool function_is_foreign(const struct profile *profile, int32_t function)
{
	if (function < 0 || profile->functions.items[function].module < 0)
		return false;
	const struct module *module =
		&profile->modules.items[profile->functions.items[function].module];

	return fnmatch(language_tools, module->path, FNM_EXTMATCH) == 0 ||
	       (!module->lines && fnmatch(installed, module->path, FNM_EXTMATCH) == 0);
}
