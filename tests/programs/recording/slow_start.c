/* A library whose constructor is slow, and a program that executes itself N times over. */
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#ifdef LIBRARY
static __attribute__((constructor)) void start_slowly(void)
{
	usleep(200000);
}
#else
int main(int argc, char **argv)
{
	long left = argc > 1 ? strtol(argv[1], NULL, 10) : 0;
	char next[24];

	snprintf(next, sizeof(next), "%ld", left - 1);
	usleep(20000);
	return left > 0 ? execl(argv[0], argv[0], next, NULL) : 0;
}
#endif
