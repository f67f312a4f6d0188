/* Advice on CPU time that does no work. */
#include "dump/model/5-findings/brief.h"

struct phrase say_wasted(const struct brief *brief)
{
	return say("%s of the time on CPUs",
		   say_percent(share_of(brief->suspect->lost_ns, brief->run->busy_ns)).text);
}

struct advice advise_on_waste(const struct brief *brief)
{
	return (struct advice){
		say("%s: %s", brief->profile->wastes.items[brief->suspect->waste].name,
		    cause_meaning(brief->suspect->cause)),
		say("It takes %s, %s of that in %s.", say_wasted(brief).text,
		    brief->culprit_share.text, brief->culprit.text),
		say("Do it less often."),
	};
}
