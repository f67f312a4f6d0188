/*
 * The program of docs/guide.md: it tags the lines of a made-up log, on one thread for each CPU, and
 * does not scale. Each of -DPARALLEL_LOAD and -DSHORT_LOCK fixes one reason.
 */
#include <pthread.h>
#include <qprof.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
	LINES = 400000,
	WORDS = 24,
	TAGS = 64,
	MAX_THREADS = 64,
};

static char *lines[LINES];
static long tag_counts[TAGS];
static pthread_mutex_t stats_lock = PTHREAD_MUTEX_INITIALIZER;
static long threads;

static char *make_line(unsigned seed)
{
	char text[WORDS * 8];
	int length = 0;

	for (int word = 0; word < WORDS; word++)
		length += sprintf(text + length, "%d ", rand_r(&seed) % 1000000);
	return strdup(text);
}

static int compare_words(const void *left, const void *right)
{
	return (int)(*(const long *)left - *(const long *)right);
}

static void split(char *line, long *words)
{
	for (int word = 0; word < WORDS; word++)
		words[word] = strtol(line, &line, 10);
}

static long median(long *words)
{
	qsort(words, WORDS, sizeof(*words), compare_words);
	return words[WORDS / 2];
}

static void tag_line(char *line)
{
	long words[WORDS];

	split(line, words);
#ifdef SHORT_LOCK
	long tag = median(words) % TAGS;

	pthread_mutex_lock(&stats_lock);
	tag_counts[tag]++;
#else
	pthread_mutex_lock(&stats_lock);
	tag_counts[median(words) % TAGS]++;
#endif
	pthread_mutex_unlock(&stats_lock);
}

static void *load(void *first)
{
	for (long line = (long)first; line < LINES; line += threads)
		lines[line] = make_line((unsigned)line);
	return NULL;
}

static void *tag(void *first)
{
	for (long line = (long)first; line < LINES; line += threads)
		tag_line(lines[line]);
	return NULL;
}

static void in_parallel(void *(*work)(void *))
{
	pthread_t team[MAX_THREADS];

	for (long i = 0; i < threads; i++)
		pthread_create(&team[i], NULL, work, (void *)i);
	for (long i = 0; i < threads; i++)
		pthread_join(team[i], NULL);
}

int main(int argc, char **argv)
{
	threads = argc > 1 ? strtol(argv[1], NULL, 10) : sysconf(_SC_NPROCESSORS_ONLN);
	if (threads < 1 || threads > MAX_THREADS) {
		fprintf(stderr, "usage: %s [THREADS, from 1 to %d]\n", argv[0], MAX_THREADS);
		return EXIT_FAILURE;
	}
	qprof_stage("load");
#ifdef PARALLEL_LOAD
	in_parallel(load);
#else
	for (long part = 0; part < threads; part++)
		load((void *)part);
#endif
	qprof_stage("tag");
	in_parallel(tag);
	printf("%ld lines have tag 0\n", tag_counts[0]);
	return EXIT_SUCCESS;
}
