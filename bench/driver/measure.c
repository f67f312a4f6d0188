/* Usage: measure FILE COMMAND... Writes the command's times and peak memory, from the kernel. */
#include "bench/support.h"

#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

SUPPORT double seconds(struct timeval time)
{
	return (double)time.tv_sec + (double)time.tv_usec * 1e-6;
}

int main(int argc, char **argv)
{
	if (argc < 3)
		errx(EXIT_FAILURE, "usage: measure FILE COMMAND...");

	double start_s = now_s();
	struct rusage usage;
	int status;
	pid_t child = fork();

	if (child == 0) {
		execvp(argv[2], argv + 2);
		err(127, "%s", argv[2]);
	}
	if (child < 0 || wait4(child, &status, 0, &usage) < 0)
		err(EXIT_FAILURE, "%s", argv[2]);

	double wall_s = now_s() - start_s;

	if (!freopen(argv[1], "w", stdout))
		err(EXIT_FAILURE, "%s", argv[1]);
	report("wall_s", wall_s);
	report("cpu_s", seconds(usage.ru_utime) + seconds(usage.ru_stime));
	report("peak_bytes", (double)usage.ru_maxrss * 1024);
	return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}
