/* Shows which signals and descriptors reach a program that qprof has started. */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static void print_signal(int number, siginfo_t *info, void *context)
{
	(void)context;
	dprintf(STDOUT_FILENO, "got %d %d\n", number,
		info->si_code == SI_QUEUE ? info->si_value.sival_int : 0);
}

static void catch_signal(int number)
{
	struct sigaction action = {.sa_sigaction = print_signal, .sa_flags = SA_SIGINFO};

	sigfillset(&action.sa_mask);
	sigaction(number, &action, NULL);
}

/* Takes pairs such as "catch 15" and "close 1", and "setsid 0". Ends once the file "go" exists. */
int main(int argc, char **argv)
{
	int output = dup(STDOUT_FILENO);

	for (int i = 1; i + 1 < argc; i += 2) {
		int number = (int)strtol(argv[i + 1], NULL, 10);

		if (strcmp(argv[i], "catch") == 0)
			catch_signal(number);
		else if (strcmp(argv[i], "close") == 0)
			close(number);
		else if (setsid() < 0)
			return EXIT_FAILURE;
	}
	dprintf(output, "ready %d\n", getpid());
	close(output);
	for (int polls = 0; polls < 6000 && access("go", F_OK) != 0; polls++)
		usleep(5000);
	return EXIT_SUCCESS;
}
