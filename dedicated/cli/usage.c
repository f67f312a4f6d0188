#include "dedicated/cli/commands.h"

void print_usage(FILE *out)
{
	fputs("Finds out why a program does not get faster with more cores.\n"
	      "\n"
	      "Usage: qprof record [OPTION]... [--] PROGRAM [ARGUMENT]...\n"
	      "       qprof record [OPTION]... -p PID [--duration TIME]\n"
	      "       qprof top [--interval TIME] [--count N] PID\n"
	      "                             watch a running process live\n"
	      "       qprof stop PID        stop recording a running program\n"
	      "       qprof start PID       go on recording it\n"
	      "       qprof snapshot PID    write its profile so far\n"
	      "       qprof --help | --version\n"
	      "\n"
	      "Options of record, and the variables that set them for a program linked with "
	      "-lqprof:\n",
	      out);
	record_print_options(out);
	fputs("\nRead the profile with qprof-dump. See also: man qprof\n", out);
}
