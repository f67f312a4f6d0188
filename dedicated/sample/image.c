#include "dedicated/sample/image.h"

#include <stdlib.h>

/* A source that claims to have begun longer ago is not believed. */
#define LONGEST_REGISTRATION_NS (10 * NS_PER_S)

struct image *image_open(struct source *source)
{
	struct image *image = xcalloc(1, sizeof(*image));

	*image = (struct image){source, .pid = source->space->pid, .start_ns = now_ns(),
				.inference = NO_IMAGE_INFERENCE};
	image->has_cpu_clock = clock_getcpuclockid(image->pid, &image->cpu_clock) == 0;
	image_catch_up(image);
	if (image->report.start_ns && image->report.start_ns < image->start_ns &&
	    image->report.start_ns + LONGEST_REGISTRATION_NS > image->start_ns)
		image->start_ns = image->report.start_ns;
	return image;
}

void image_close(struct image *image)
{
	image->source->methods->close(image->source);
	free(image->inventory.ends.items);
	free(image->listed.items);
	free(image->slot_tasks.items);
	free(image->stray_tasks.items);
	free(image);
}

void image_catch_up(struct image *image)
{
	SOURCE_CALL(image->source, catch_up, &image->report);
	if (!image->report.own_pid)
		image->report.own_pid = image->pid;
}

void image_list_threads(struct image *image)
{
	image->listed.count = 0;
	SOURCE_CALL(image->source, list_threads, &image->listed);
}
