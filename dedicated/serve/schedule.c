#include "dedicated/serve/schedule.h"

#include "dedicated/serve/events.h"

void schedule_begin(struct schedule *schedule, const struct settings *settings,
		    struct recording *recording)
{
	*schedule = (struct schedule){.recording = recording, .duration_ns = settings->duration_ns};
	if (settings->delay_ns && !settings->paused)
		schedule->start_ns = now_ns() + settings->delay_ns;
	if (settings->duration_ns && !recording->is_stopped)
		schedule->stop_ns = now_ns() + settings->duration_ns;
}

void schedule_set_stopped(struct schedule *schedule, bool stopped)
{
	pthread_mutex_lock(&schedule->recording->lock);
	recording_set_stopped(schedule->recording, stopped);
	pthread_mutex_unlock(&schedule->recording->lock);
	schedule->start_ns = 0;
	if (stopped || !schedule->duration_ns)
		schedule->stop_ns = 0;
	else if (!schedule->stop_ns)
		schedule->stop_ns = now_ns() + schedule->duration_ns;
}

bool schedule_keep(struct schedule *schedule, uint64_t time_ns)
{
	if (is_due(&schedule->start_ns, time_ns))
		schedule_set_stopped(schedule, false);
	if (!is_due(&schedule->stop_ns, time_ns))
		return false;
	schedule_set_stopped(schedule, true);
	return true;
}
