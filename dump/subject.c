#include "dump/subject.h"

bool subject_open(struct subject *subject, const char *path, const struct options *options,
		  struct problem *problem)
{
	*subject = (struct subject){.profile = profile_load(path, problem)};
	if (!subject->profile)
		return false;
	FOR_EACH (function, &options->spin)
		profile_declare_spin(subject->profile, *function, problem);
	FOR_EACH (function, &options->wait)
		profile_declare_wait(subject->profile, *function, problem);
	if (problem->found ||
	    !view_open(&subject->view, subject->profile, &options->selection, problem)) {
		profile_free(subject->profile);
		return false;
	}
	subject->analysis = analysis_run(&subject->view);
	return true;
}

void subject_close(struct subject *subject)
{
	analysis_free(subject->analysis);
	view_close(&subject->view);
	profile_free(subject->profile);
}
