#include "dump/model/5-findings/brief.h"

#include "dump/analysis/short_names.h"

#include <stdlib.h>
#include <string.h>

/* With its number, it fits a line of 80. */
#define TITLE_WIDTH 76

bool finding_adds_cpus(const struct finding *finding)
{
	return finding->suspect->remedy == REMEDY_RAISE_QUOTA ||
	       finding->suspect->remedy == REMEDY_ALLOW_MORE_CPUS;
}

static struct advice advise(const struct brief *brief)
{
	static struct advice (*const advisers[CAUSE_COUNT])(const struct brief *) = {
		[CAUSE_OVERSUBSCRIPTION] = advise_on_oversubscription,
		[CAUSE_BINDING] = advise_on_binding,
		[CAUSE_NO_CPU] = advise_on_no_cpu,
		[CAUSE_CONTENTION] = advise_on_contention,
		[CAUSE_IMBALANCE] = advise_on_imbalance,
		[CAUSE_STARVATION] = advise_on_starvation,
		[CAUSE_IO] = advise_on_kernel_wait,
		[CAUSE_SLEEP] = advise_on_kernel_wait,
		[CAUSE_SERIAL] = advise_on_serial,
		[CAUSE_TOO_FEW_THREADS] = advise_on_too_few_threads,
		[CAUSE_FALSE_SHARING] = advise_on_false_sharing,
		[CAUSE_TRUE_SHARING] = advise_on_true_sharing,
		[CAUSE_GRANULARITY] = advise_on_waste,
		[CAUSE_PAGING] = advise_on_waste,
	};

	const struct suspect *suspect = brief->suspect;
	enum waste_form form = suspect->waste < 0
				       ? FORM_UNKNOWN
				       : brief->profile->wastes.items[suspect->waste].origin.form;

	if (form == FORM_HERD)
		return advise_on_herd(brief);
	if (form)
		return suspect->cause == CAUSE_PAGING ? advise_on_paging(brief)
						      : advise_on_granularity(brief);
	return advisers[brief->suspect->cause](brief);
}

static bool has_title(const struct finding *first, const struct finding *end, const char *title)
{
	while (first < end && strcmp(first->title, title) != 0)
		first++;
	return first < end;
}

/* A title that an earlier finding has is told apart by its function, or else by a number. */
static void fit_title(const struct profile *profile, const struct finding *first,
		      struct finding *finding)
{
	struct phrase title = say_sentence_within(profile, finding->title, TITLE_WIDTH);

	for (int attempt = 1; has_title(first, finding, title.text); attempt++) {
		const char *name = function_name(profile, finding->function);
		bool by_name =
			attempt == 1 && finding->function >= 0 && !strstr(finding->title, name);
		struct phrase whole =
			by_name ? say("%s, in %s", finding->title, name)
				: say("%s (%d)", finding->title, attempt + (attempt == 1));

		title = say_sentence_within(profile, whole.text, TITLE_WIDTH);
	}
	free(finding->title);
	finding->title = xstrdup(title.text);
}

static char *keep_prose(const struct model_run *run, struct phrase prose)
{
	return xstrdup(say_with_short_names(run->profile, prose.text).text);
}

finding_list findings_make(const struct analysis *analysis, double cpus)
{
	const struct model_run *run = &analysis->run;
	double before_ns = predict(run, cpus, NULL);
	finding_list findings = {0};

	FOR_EACH (suspect, &analysis->suspects) {
		struct gain gain =
			gain_between(run, cpus, before_ns, predict(run, cpus, &suspect->edits));

		if (gain.speedup < SMALLEST_SPEEDUP)
			continue;
		if (suspect->is_rough)
			gain = gain_roughly(gain);
		if (suspect->waste >= 0 &&
		    analysis->profile->wastes.items[suspect->waste].may_be_free)
			gain.low = 1;
		struct brief brief = brief_prepare(analysis, suspect, cpus, gain.speedup);
		struct advice advice = advise(&brief);

		VECTOR_PUSH(&findings,
			    {suspect, brief.function, brief.location, brief.process, gain,
			     xstrdup(advice.title.text), keep_prose(run, advice.evidence),
			     keep_prose(run, advice.hint)});
		brief_free(&brief);
	}
	RANK_BY(&findings, gain.speedup);
	FOR_EACH (finding, &findings)
		fit_title(run->profile, findings.items, finding);
	return findings;
}

void findings_free(finding_list *findings)
{
	FOR_EACH (finding, findings) {
		free(finding->title);
		free(finding->evidence);
		free(finding->hint);
	}
	free(findings->items);
}
