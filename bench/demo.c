/*
 * A small search service that does not scale, for `make demo`. It loads its documents on one
 * thread, then answers queries on all of them, and now and then sorts its index under the lock that
 * every query needs.
 */
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum {
	DOCUMENTS = 4096,
	WORDS_PER_DOCUMENT = 512,
	QUERIES = 6000,
	QUERIES_PER_REBUILD = 3,
	MAX_THREADS = 16,
};

static uint32_t documents[DOCUMENTS][WORDS_PER_DOCUMENT];
static uint32_t ranking[DOCUMENTS];
static pthread_mutex_t cache_lock = PTHREAD_MUTEX_INITIALIZER;
static long thread_count;
static _Atomic long matches;

__attribute__((no_instrument_function)) static int compare_words(const void *a, const void *b)
{
	uint32_t left = *(const uint32_t *)a;
	uint32_t right = *(const uint32_t *)b;

	return (left > right) - (left < right);
}

static void load_documents(void)
{
	uint32_t state = 1;

	for (int document = 0; document < DOCUMENTS; document++) {
		for (int word = 0; word < WORDS_PER_DOCUMENT; word++) {
			state = state * 1664525 + 1013904223;
			documents[document][word] = state >> 16;
		}
		qsort(documents[document], WORDS_PER_DOCUMENT, sizeof(uint32_t), compare_words);
	}
}

static void rebuild_index(int query)
{
	for (int document = 0; document < DOCUMENTS; document++)
		ranking[document] =
			documents[document][query % WORDS_PER_DOCUMENT] * DOCUMENTS + document;
	qsort(ranking, DOCUMENTS, sizeof(uint32_t), compare_words);
}

static uint32_t best_document(int query)
{
	pthread_mutex_lock(&cache_lock);
	if (query % QUERIES_PER_REBUILD == 0)
		rebuild_index(query);

	uint32_t document = ranking[query % DOCUMENTS] % DOCUMENTS;

	pthread_mutex_unlock(&cache_lock);
	return document;
}

static long search(uint32_t first_document, uint32_t word)
{
	long found = 0;

	for (uint32_t next = 0; next < 256; next++)
		for (int at = 0; at < WORDS_PER_DOCUMENT; at++)
			found += documents[(first_document + next) % DOCUMENTS][at] == word;
	return found;
}

static void *serve_queries(void *unused)
{
	for (int query = 0; query < QUERIES / thread_count; query++)
		matches += search(best_document(query), query);
	return unused;
}

int main(void)
{
	pthread_t threads[MAX_THREADS];

	thread_count = sysconf(_SC_NPROCESSORS_ONLN);
	if (thread_count > MAX_THREADS)
		thread_count = MAX_THREADS;
	load_documents();
	for (long i = 0; i < thread_count; i++)
		pthread_create(&threads[i], NULL, serve_queries, NULL);
	for (long i = 0; i < thread_count; i++)
		pthread_join(threads[i], NULL);
	printf("%ld threads found %ld matches\n", thread_count, matches);
	return 0;
}
