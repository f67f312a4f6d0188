/* The table of processes. */
#include "dump/drill/processes.h"
#include "dump/profile/utf8.h"
#include "dump/text/text.h"

#include <stdlib.h>
#include <string.h>

#define PROCESSES_SHOWN 32
/* Of a phrase's bytes, for each end of a long command. */
#define END_BYTES 240

/* Quotes show where an argument ends. The program's folder would crowd out its arguments. */
static char *join_command(const struct process *process)
{
	char *text = NULL;
	size_t length;
	FILE *out = open_memstream(&text, &length);

	if (!out)
		return xstrdup(process->name);
	FOR_EACH (item, &process->command) {
		const char *argument = *item;
		bool has_space = strchr(argument, ' ');
		bool is_first = item == process->command.items;

		if (is_first)
			fputs(has_space ? argument : basename(argument), out);
		else
			fprintf(out, has_space || !*argument ? " '%s'" : " %s", argument);
	}
	fputs(process->command_cut ? " ..." : "", out);
	fclose(out);
	return text;
}

/* A compiler's source file comes last, so it is the middle that goes. */
static struct phrase say_command(const struct process *process)
{
	char *text = join_command(process);
	size_t length = strlen(text);
	struct phrase phrase = length <= 2 * (size_t)END_BYTES ? say("%s", text)
							       : say("%.*s...%s", END_BYTES, text,
								     text + length - END_BYTES);

	utf8_repair(phrase.text, strlen(phrase.text));
	free(text);
	return phrase;
}

void print_processes(const struct page *page, const struct inquiry *inquiry)
{
	const struct profile *profile = inquiry->analysis->profile;
	process_table rows = processes_tabulate(inquiry);
	struct table table = {.columns = {
				      {"pid", COLUMN_FIGURE},
				      {"parent", COLUMN_OPTIONAL},
				      {"start", COLUMN_FIGURE},
				      {"end", COLUMN_FIGURE},
				      {"busy", COLUMN_FIGURE},
				      {"threads", COLUMN_OPTIONAL},
				      {"command", COLUMN_NAME},
			      }};

	for (size_t i = 0; i < page_rows(page, rows.count, PROCESSES_SHOWN); i++) {
		const struct process_row *row = &rows.items[i];
		const struct process *process = row->process;
		struct phrase identity =
			process->count > 1 ? say("×%s", say_count((double)process->count).text)
					   : say("%d", process->pid);
		struct phrase parent =
			process->parent < 0
				? say("-")
				: say("%d", profile->processes.items[process->parent].pid);

		TABLE_ROW(&table, identity.text, parent.text,
			  say_time((double)process->start_ns).text,
			  process->running ? "running" : say_time((double)process->end_ns).text,
			  say_time(row->state_ns[STATE_BUSY]).text, say_count(row->threads).text,
			  say_command(process).text);
	}
	page_heading(page, "Processes", "start and end count from the start of the run");
	table_print(&table, page, rows.count);
	free(rows.items);
}
