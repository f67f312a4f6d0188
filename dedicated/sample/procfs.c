#include "dedicated/sample/procfs.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/uio.h>
#include <unistd.h>

/* Fields of a stat file, numbered as in proc(5). */
enum {
	STAT_FIRST_NUMBER = 4,
	STAT_PARENT = 4,
	STAT_MINOR_FAULTS = 10,
	STAT_MAJOR_FAULTS = 12,
	STAT_USER = 14,
	STAT_SYSTEM = 15,
	STAT_CHILDREN_USER = 16,
	STAT_CHILDREN_SYSTEM = 17,
	STAT_NICE = 19,
	STAT_THREADS = 20,
	STAT_RESIDENT = 24,
	STAT_START_STACK = 28,
	STAT_WCHAN = 35,
	STAT_CPU = 39,
	STAT_EXIT_CODE = 52,
};

static bool read_text(int fd, char *text, size_t capacity)
{
	ssize_t bytes = fd < 0 ? -1 : pread(fd, text, capacity - 1, 0);

	text[bytes > 0 ? bytes : 0] = '\0';
	return bytes > 0;
}

/* Like strtoull() for the kernel's own output, but quicker: a stat file has forty. */
static uint64_t parse_decimal(const char *text, char **end)
{
	const char *digits = text;
	uint64_t number = 0;

	while (*digits == ' ' || *digits == '\t')
		digits++;

	bool is_negative = *digits == '-';
	const char *at = digits += is_negative;

	for (; *at >= '0' && *at <= '9'; at++)
		number = 10 * number + (*at - '0');
	*end = (char *)(at == digits ? text : at);
	return is_negative ? -number : number;
}

/* Returns how many numbers there were before the end of the line. */
static size_t parse_numbers(const char *text, int base, uint64_t *numbers, size_t capacity)
{
	size_t count = 0;

	for (char *end; count < capacity && *text != '\n'; text = end) {
		numbers[count] =
			base == 10 ? parse_decimal(text, &end) : strtoull(text, &end, base);
		if (end == text)
			break;
		count++;
	}
	return count;
}

uint64_t procfs_tick_ns(void)
{
	return NS_PER_S / sysconf(_SC_CLK_TCK);
}

int procfs_open_task(pid_t pid, pid_t tid, const char *file)
{
	char path[64];

	snprintf(path, sizeof(path), "/proc/%d/task/%d/%s", pid, tid, file);
	return open(path, O_RDONLY | O_CLOEXEC);
}

bool procfs_parse_stat(const char *text, struct task_stat *stat)
{
	/* The name may itself hold spaces and parentheses. */
	const char *name = strchr(text, '(');
	const char *name_end = strrchr(text, ')');
	uint64_t field[STAT_EXIT_CODE + 1];

	if (!name || !name_end || name_end < name || strlen(name_end) < 4)
		return false;

	bool is_zombie = name_end[2] == 'Z';
	size_t wanted = (is_zombie ? STAT_EXIT_CODE : STAT_CPU) + 1 - STAT_FIRST_NUMBER;

	if (parse_numbers(name_end + 3, 10, &field[STAT_FIRST_NUMBER], wanted) != wanted)
		return false;
	*stat = (struct task_stat){
		.state = name_end[2],
		.parent_pid = (pid_t)field[STAT_PARENT],
		.cpu = (int)field[STAT_CPU],
		.nice = (int)field[STAT_NICE],
		.threads = (int)field[STAT_THREADS],
		.faults = field[STAT_MINOR_FAULTS] + field[STAT_MAJOR_FAULTS],
		.major_faults = field[STAT_MAJOR_FAULTS],
		.resident_pages = field[STAT_RESIDENT],
		.user_ticks = field[STAT_USER],
		.system_ticks = field[STAT_SYSTEM],
		.children_ticks = field[STAT_CHILDREN_USER] + field[STAT_CHILDREN_SYSTEM],
		.start_stack = field[STAT_START_STACK],
		/* A reader without permission is shown zeros in both. */
		.wait_status = is_zombie && (field[STAT_EXIT_CODE] || field[STAT_WCHAN])
				       ? (int)field[STAT_EXIT_CODE]
				       : -1,
	};

	size_t length = name_end - name - 1;

	memcpy(stat->comm, name + 1, length < COMM_BYTES ? length : COMM_BYTES - 1);
	return true;
}

bool procfs_read_stat(int fd, struct task_stat *stat)
{
	char text[1024];

	return read_text(fd, text, sizeof(text)) && procfs_parse_stat(text, stat);
}

bool procfs_read_process(pid_t pid, struct task_stat *stat)
{
	char path[32];

	snprintf(path, sizeof(path), "/proc/%d/stat", pid);

	int fd = open(path, O_RDONLY | O_CLOEXEC);
	bool is_read = procfs_read_stat(fd, stat);

	if (fd >= 0)
		close(fd);
	return is_read;
}

bool procfs_read_schedstat(int fd, struct task_schedstat *schedstat)
{
	char text[96];
	uint64_t numbers[3];

	/* A kernel that does not keep these figures shows zeros. */
	if (!read_text(fd, text, sizeof(text)) || parse_numbers(text, 10, numbers, 3) != 3 ||
	    !numbers[2])
		return false;
	*schedstat = (struct task_schedstat){numbers[0], numbers[1], numbers[2]};
	return true;
}

bool procfs_read_syscall(int fd, struct task_syscall *call)
{
	char text[256];
	uint64_t numbers[9];
	size_t count = read_text(fd, text, sizeof(text)) ? parse_numbers(text, 0, numbers, 9) : 0;

	if (count != 3 && count != 9)
		return false;
	*call = (struct task_syscall){
		(long)numbers[0], {0}, numbers[count - 2], numbers[count - 1]};
	if (count == 9)
		memcpy(call->arguments, &numbers[1], sizeof(call->arguments));
	return true;
}

/* The numbers on the line that starts with `key`. */
static size_t parse_line(const char *text, const char *key, uint64_t *numbers, size_t capacity)
{
	const char *line = strstr(text, key);

	return line ? parse_numbers(line + strlen(key), 10, numbers, capacity) : 0;
}

bool procfs_read_status(pid_t pid, pid_t tid, struct task_status *status)
{
	char text[8192];
	int fd = procfs_open_task(pid, tid, "status");
	bool was_read = read_text(fd, text, sizeof(text));
	uint64_t process, users[2], ids[33];

	if (fd >= 0)
		close(fd);
	if (!was_read || !parse_line(text, "\nTgid:", &process, 1) ||
	    parse_line(text, "\nUid:", users, 2) != 2)
		return false;

	size_t levels = parse_line(text, "\nNSpid:", ids, ARRAY_LENGTH(ids));

	*status = (struct task_status){(pid_t)process, levels ? (pid_t)ids[levels - 1] : tid,
				       (uid_t)users[0], (uid_t)users[1]};
	return true;
}

bool procfs_read_switches(pid_t pid, pid_t tid, struct thread_totals *totals)
{
	char text[8192];
	int fd = procfs_open_task(pid, tid, "status");
	bool was_read = read_text(fd, text, sizeof(text));
	const char *voluntary = strstr(text, "\nvoluntary_ctxt_switches:");
	const char *forced = strstr(text, "\nnonvoluntary_ctxt_switches:");

	if (fd >= 0)
		close(fd);
	if (!was_read || !voluntary || !forced)
		return false;
	totals->voluntary_switches = strtoull(strchr(voluntary, ':') + 1, NULL, 10);
	totals->forced_switches = strtoull(strchr(forced, ':') + 1, NULL, 10);
	return true;
}

void procfs_read_cpu_times(int fd, struct cpu_times *times, size_t count)
{
	enum {
		ID,
		USER,
		NICE,
		SYSTEM,
		IDLE,
		IOWAIT,
		IRQ,
		SOFTIRQ,
		STEAL,
		FIELDS
	};
	const size_t line_bytes = 256;
	size_t capacity = (count + 1) * line_bytes;
	char *text = xreallocarray(NULL, capacity, 1);
	uint64_t tick_ns = procfs_tick_ns();

	read_text(fd, text, capacity);
	for (const char *line = text; (line = strstr(line, "\ncpu")); line++) {
		uint64_t field[FIELDS];

		if (parse_numbers(line + strlen("\ncpu"), 10, field, FIELDS) != FIELDS)
			break;
		if (field[ID] < count)
			times[field[ID]] = (struct cpu_times){{
				[CPU_BUSY] = (field[USER] + field[NICE] + field[SYSTEM]) * tick_ns,
				[CPU_INTERRUPT] = (field[IRQ] + field[SOFTIRQ]) * tick_ns,
				[CPU_STEAL] = field[STEAL] * tick_ns,
				[CPU_IDLE] = (field[IDLE] + field[IOWAIT]) * tick_ns,
			}};
	}
	free(text);
}

ssize_t procfs_read_memory(pid_t pid, uint64_t address, void *buffer, size_t bytes)
{
	struct iovec local = {buffer, bytes};
	struct iovec remote = {(void *)address, bytes};

	return process_vm_readv(pid, &local, 1, &remote, 1, 0);
}
