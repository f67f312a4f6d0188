/* For programs that measure the sampler that watches them. */
#ifndef QPROF_BENCH_OVERHEAD_SAMPLER_H
#define QPROF_BENCH_OVERHEAD_SAMPLER_H

#include "bench/support.h"

#include <unistd.h>

/* 0 if there is none. */
SUPPORT pid_t sampler_pid(void)
{
	const char *session = getenv("QPROF_SESSION");
	const char *secret = session ? strchr(session, ':') : NULL;
	const char *sampler = secret ? strchr(secret + 1, ':') : NULL;

	return sampler ? (pid_t)strtol(sampler + 1, NULL, 10) : 0;
}

/* The number after `key` in one of a process's files in /proc. */
SUPPORT double process_figure(pid_t process, const char *name, const char *key)
{
	char text[256];
	double figure = 0;

	snprintf(text, sizeof(text), "/proc/%d/%s", process, name);

	FILE *file = fopen(text, "r");

	if (!file)
		err(EXIT_FAILURE, "%s", text);
	while (fgets(text, sizeof(text), file))
		if (strncmp(text, key, strlen(key)) == 0)
			figure = strtod(text + strlen(key), NULL);
	fclose(file);
	return figure;
}

#endif
