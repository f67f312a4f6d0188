/* Threads that make garbage. Boehm's collector stops them with signals and scans their stacks. */
#include "bench/support.h"

#include <stdatomic.h>

enum {
	THREADS = 4,
	LISTS = 300,
	LENGTH = 3000
};

/* From gc.h. Declared here so that the linter needs no copy of it. */
void GC_init(void);
void *GC_malloc(size_t size);
int GC_pthread_create(pthread_t *, const pthread_attr_t *, void *(*run)(void *), void *argument);
int GC_pthread_join(pthread_t thread, void **result);

struct node {
	struct node *next;
	long value;
};

static atomic_long total;

static void *churn(void *unused)
{
	for (int list = 0; list < LISTS; list++) {
		struct node *head = NULL;
		long sum = 0;

		for (int i = 0; i < LENGTH; i++) {
			struct node *node = GC_malloc(sizeof(*node));

			*node = (struct node){head, list + i};
			head = node;
		}
		for (; head; head = head->next)
			sum += head->value;
		total += sum;
	}
	return unused;
}

int main(void)
{
	pthread_t threads[THREADS];

	GC_init();
	for (int i = 0; i < THREADS; i++)
		if (GC_pthread_create(&threads[i], NULL, churn, NULL) != 0)
			errx(EXIT_FAILURE, "cannot start a thread");
	for (int i = 0; i < THREADS; i++)
		GC_pthread_join(threads[i], NULL);
	printf("%ld\n", total);
	return EXIT_SUCCESS;
}
