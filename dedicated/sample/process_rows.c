#include "dedicated/sample/process_rows.h"

#include "dedicated/sample/proc_access.h"
#include "dedicated/sample/procfs.h"

#include <stdio.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

/* Past this many rows, processes of one name share a row. */
#define OWN_PROCESS_ROWS 1024
#define MAX_PROCESS_ROWS 4096
/* Each exec may bring new arguments. */
#define MAX_COMMANDS (2 * MAX_PROCESS_ROWS)
#define TITLE_DELAY_NS (100 * NS_PER_MS)

static void read_name(const struct image *image, char *name)
{
	struct task_stat stat = {.comm = "?"};

	/* The process may be gone already; its source remembers. */
	if (image->report.name[0])
		memcpy(stat.comm, image->report.name, COMM_BYTES - 1);
	else
		procfs_read_process(image->pid, &stat);
	snprintf(name, THREAD_NAME_BYTES, "%s", stat.comm);
}

static size_t read_present_command(pid_t pid, char command[COMMAND_BYTES])
{
	int fd = proc_shows_own_pids() ? procfs_open_task(pid, pid, "cmdline") : -1;

	if (fd < 0)
		return 0;

	ssize_t bytes = read(fd, command, COMMAND_BYTES);

	close(fd);
	return MAX(bytes, 0);
}

static int32_t keep_command(struct facts *facts, const char *command, size_t bytes)
{
	if (!bytes)
		return -1;
	return facts->commands.count < MAX_COMMANDS
		       ? intern_add(&facts->commands, command, bytes, NULL)
		       : intern_find(&facts->commands, command, bytes);
}

static int32_t read_command(struct facts *facts, const struct image *image)
{
	char command[COMMAND_BYTES];
	size_t bytes;

	if (!SOURCE_ASK(image->source, read_command, command, &bytes))
		bytes = read_present_command(image->pid, command);
	return keep_command(facts, command, bytes);
}

static pid_t read_parent_pid(const struct image *image)
{
	struct task_stat stat;

	/* The source's figure is from before the parent could end, but in its own namespace. */
	if (image->report.parent_pid && image->report.own_pid == image->pid)
		return image->report.parent_pid;
	return proc_shows_own_pids() && procfs_read_process(image->pid, &stat) ? stat.parent_pid
									       : 0;
}

/* The pid of a process that had long ended may since have gone to a stranger. */
static int32_t row_of_parent(const struct facts *facts, const struct image *image)
{
	for (size_t i = facts->processes.count; image->parent_pid && i-- > 0;) {
		const struct process_facts *row = &facts->processes.items[i];

		if (row->pid == image->parent_pid)
			return row->running || row->end_ns + NS_PER_S > image->start_ns ? (int32_t)i
											: -1;
	}
	return -1;
}

void process_row_claim(struct facts *facts, struct image *image)
{
	image->parent_pid = read_parent_pid(image);

	struct process_facts row = {.pid = image->pid,
				    .parent = row_of_parent(facts, image),
				    .count = 1,
				    .running = 1,
				    .start_ns = image->start_ns};
	size_t count = facts->processes.count;

	read_name(image, row.name);
	for (size_t i = OWN_PROCESS_ROWS; i < count; i++) {
		struct process_facts *shared = &facts->processes.items[i];

		if (strcmp(shared->name, row.name) != 0 && i + 1 < MAX_PROCESS_ROWS)
			continue;
		shared->pid = image->pid;
		shared->count++;
		shared->running++;
		if (shared->parent != row.parent)
			shared->parent = -1;
		if (shared->command != read_command(facts, image))
			shared->command = -1;
		facts->losses[LOST_PROCESSES]++;
		image->process = (int32_t)i;
		return;
	}
	row.command = read_command(facts, image);
	VECTOR_PUSH(&facts->processes, row);
	image->process = (int32_t)count;
}

void process_row_keep(struct facts *facts, struct image *image, const struct image *replaced)
{
	image->process = replaced->process;
	image->parent_pid = replaced->parent_pid;
	facts->processes.items[image->process].running++;
}

void process_row_rename(struct facts *facts, const struct image *image)
{
	struct process_facts *row = &facts->processes.items[image->process];
	char name[THREAD_NAME_BYTES];

	read_name(image, name);
	if (row->count > 1) {
		row->command = -1;
	} else if (strcmp(name, "?") != 0) {
		memcpy(row->name, name, sizeof(name));
		row->command = read_command(facts, image);
	}
}

void process_row_follow_title(struct facts *facts, struct image *image)
{
	if (image->is_title_read || now_ns() < image->start_ns + TITLE_DELAY_NS)
		return;
	image->is_title_read = true;

	struct process_facts *row = &facts->processes.items[image->process];

	if (row->count > 1 || row->parent < 0 || row->command < 0 ||
	    row->command != facts->processes.items[row->parent].command)
		return;

	char title[COMMAND_BYTES] = "";
	size_t bytes = read_present_command(image->pid, title);
	size_t length = strnlen(title, bytes);

	/* Programs also cut up their arguments as they parse them, but leave the first alone. */
	if (!length || length == COMMAND_BYTES ||
	    strncmp(title, intern_key(&facts->commands, row->command),
		    intern_key_bytes(&facts->commands, row->command)) == 0)
		return;
	while (bytes > length + 1 && !title[bytes - 2])
		bytes--;
	row->command = keep_command(facts, title, bytes);
}

void process_row_release(struct facts *facts, const struct image *image, uint64_t end_ns)
{
	struct process_facts *row = &facts->processes.items[image->process];

	row->running--;
	row->end_ns = MAX(row->end_ns, end_ns);
}
