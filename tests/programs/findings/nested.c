/* The outer region has one thread, so the inner one is run by a team that is started each time. */
int main(void)
{
	static volatile long sums[2];

#pragma omp parallel num_threads(1)
	for (int round = 0; round < 3000; round++) {
#pragma omp parallel for num_threads(2)
		for (int i = 0; i < 2; i++)
			sums[i]++;
	}
	return 0;
}
