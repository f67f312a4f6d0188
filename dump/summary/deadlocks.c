/* The summary's deadlocks. */
#include "dump/summary/summary.h"

static struct phrase say_thread(const struct profile *profile, int32_t thread)
{
	return say("%.80s (tid %d)", profile->threads.items[thread].name,
		   profile->threads.items[thread].tid);
}

/* What follows "waits for". */
static struct phrase say_obstacle(const struct profile *profile, const struct stuck_wait *wait,
				  bool abandoned)
{
	enum wait_family family = object_family(profile, wait->object);
	struct phrase holder = say_thread(profile, wait->holder);
	struct phrase object = say("%.120s", say_object(profile, wait->object).text);
	struct phrase taken = {""};

	if (family == FAMILY_JOIN)
		return say("%s to end", holder.text);
	if (family != FAMILY_LOCK)
		return say("%s, which only %s can end", object.text, holder.text);
	if (wait->taken_at >= 0)
		taken = say(", taken in %s", say_location(profile, wait->taken_at).text);
	return say("%s, which %s %s%s", object.text, holder.text,
		   abandoned ? "still held when it exited" : "holds", taken.text);
}

static struct phrase say_stuck_wait(const struct profile *profile, const struct stuck_wait *wait,
				    bool abandoned)
{
	return say("%s has waited %s in %.120s for %s.", say_thread(profile, wait->thread).text,
		   say_time(wait->stuck_ns).text, say_location(profile, wait->location).text,
		   say_obstacle(profile, wait, abandoned).text);
}

static json_t *summary_deadlock(const struct profile *profile, const struct deadlock *deadlock)
{
	json_t *threads = json_array();
	json_t *objects = json_array();
	json_t *waits = json_array();

	FOR_EACH (wait, &deadlock->waits) {
		json_t *entry = add_entry(waits);

		put_text(entry, "thread", profile->threads.items[wait->thread].name);
		put_text(entry, "object", profile->objects.items[wait->object].name);
		put(entry, "stuck_at", summary_location(profile, wait->location));
		put_seconds(entry, "stuck_s", wait->stuck_ns);
		put_text(entry, "holder", profile->threads.items[wait->holder].name);
		put(entry, "taken_at", summary_location(profile, wait->taken_at));
		put(entry, "tid", json_integer(profile->threads.items[wait->thread].tid));
		put(entry, "holder_tid", json_integer(profile->threads.items[wait->holder].tid));
		put_text(entry, "text", say_stuck_wait(profile, wait, deadlock->abandoned).text);
		json_array_append(threads, json_object_get(entry, "thread"));
		if (!deadlock->abandoned || json_array_size(objects) == 0)
			json_array_append(objects, json_object_get(entry, "object"));
	}
	if (deadlock->abandoned)
		json_array_append(threads, json_object_get(json_array_get(waits, 0), "holder"));
	struct phrase title =
		deadlock->abandoned ? say("Deadlock: a lock's holder has exited")
				    : say("Deadlock: a cycle of %s",
					  say_amount((double)deadlock->waits.count, "thread").text);

	return json_pack("{ss ss so so so}", "kind",
			 deadlock->abandoned ? "holder_exited" : "cycle", "title", title.text,
			 "threads", threads, "objects", objects, "waits", waits);
}

json_t *summary_deadlocks(const struct analysis *analysis)
{
	json_t *array = json_array();

	FOR_EACH (deadlock, &analysis->deadlocks)
		json_array_append_new(array, summary_deadlock(analysis->profile, deadlock));
	return array;
}
