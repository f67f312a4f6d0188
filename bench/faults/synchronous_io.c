/* Each record is flushed to the disk before the next is made. Fixed: the kernel flushes later. */
#include "bench/faults/fault.h"

#include <fcntl.h>
#include <unistd.h>

static void prepare_record(void)
{
	COMPUTE(300);
}

static void commit_record(int journal)
{
	static const char record[4096] = "record";

	if (pwrite(journal, record, sizeof(record), 0) < 0 || (!fixed && fdatasync(journal) != 0))
		err(EXIT_FAILURE, "journal");
}

static void *write_journal(void *unused)
{
	char name[] = "journal-XXXXXX";
	int journal = mkstemp(name);

	for (int i = 0; i < 800; i++) {
		prepare_record();
		commit_record(journal);
	}
	close(journal);
	unlink(name);
	return unused;
}

static void run(void)
{
	team_run(cpus, write_journal);
}
