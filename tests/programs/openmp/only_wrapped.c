/* Uses nothing of libgomp that has no wrapper, which tempts a linker to drop it. */
#include <stdio.h>

int main(void)
{
	int members = 0;

#pragma omp parallel num_threads(2)
#pragma omp critical
	members++;
	printf("%d\n", members);
	return 0;
}
