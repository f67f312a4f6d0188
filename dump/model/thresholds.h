/*
 * Every threshold of the model, with its reason. Shares are of the run, the machine or a crew, so
 * that they mean the same on any number of CPUs.
 */
#ifndef QPROF_MODEL_THRESHOLDS_H
#define QPROF_MODEL_THRESHOLDS_H

/* What is left beside this share could change a gain by less than its error. */
#define NEARLY_ALL 0.9

/* More than all else together, so it is the explanation to give. */
#define MAJORITY 0.5

/* Enough to be a habit, and not an accident of start-up or of sampling. */
#define SIZEABLE 0.2

/* About the error of a share in a run of a few seconds. */
#define SLIGHT 0.02

/* Anything that fewer snapshots saw may be chance. */
#define FEWEST_SNAPSHOTS 5

/* Fewer timed holds say less about a lock than the snapshots do. */
#define FEWEST_TIMED_HOLDS 100

/* A smaller gain is not listed; a listed one under the second leaves the bill of health clean. */
#define SMALLEST_SPEEDUP 1.02
#define NOTABLE_SPEEDUP 1.05

/* With this share of the CPU time busy, what is lost is not worth a search. */
#define WELL_USED_SHARE 0.85

/* A lock wait that has lasted this long, or half of the run, may be why the run was stopped. */
#define HUNG_NS 2e9

/* Gains are cut off here, since a prediction of no time at all says only that it is small. */
#define HIGHEST_SPEEDUP 1000

/* A server that has nothing to do for this much of the time would gain nothing from more threads.
 */
#define LOAD_LIMITED_SHARE 0.25

/* Chance makes one gap in thousands this many times the mean, so such a gap ends a phase. */
#define PHASE_GAP_FACTOR 8

/* With this many turns at a lock for each thread, work that a thread misses goes to another. */
#define MANY_TURNS 8

/* Holds of even length wait half as long as random ones; this serves until waits have been seen. */
#define USUAL_QUEUEING 0.5

/* Totals that are further from the snapshots than this factor describe something else. */
#define CREDIBLE_FACTOR 2.0

/* A thread that was seldom seen in a state has too few samples of it to stretch further. */
#define LARGEST_SCALE 4

/* Locks in one phase that are modelled as queues. The waits at any others stay as they were. */
#define MAX_STATIONS 8

/* Only the suspects with the most time are worth a prediction. */
#define MAX_SUSPECTS 48

/* Projections go no further; the default report looks for a limit up to the second. */
#define MOST_CPUS 65536
#define HORIZON_CPUS 256

/* The most CPU time that a thread spends to sleep and wake again at a lock, and in I/O. */
#define LOCK_SLEEP_CPU_NS 10e3
#define IO_SLEEP_CPU_NS 100e3

/* The most CPU time that the kernel spends outside a thread on one request to a device, and on
 * clearing up after a process. */
#define IO_SERVICE_NS 50e3
#define PROCESS_SERVICE_NS 400e3

/* A woken thread may be queued behind another for about this long before an idle CPU takes it. */
#define LONGEST_WAKEUP_NS 2e6

/* The step of /proc/stat, and so the error of other processes' load on each CPU. */
#define STAT_TICK_NS 10e6

/* Holds and waits this short cost about as much to hand over as they last. */
#define SHORT_NS 20e3

/* Fewer tasks, regions, jobs or threads than this cost too little in all, however small they are.
 */
#define MANY_PIECES 100

/* Below these, handing out a task or starting a thread or a process costs a sizeable part of what
 * it does. */
#define BRIEF_TASK_NS 2e3
#define BRIEF_THREAD_NS 500e3
#define BRIEF_PROCESS_NS 2e6

/* What it takes to lock and unlock a mutex that no other thread uses. */
#define FREE_LOCK_NS 15

/* What a contended lock guards moves between caches with it, and that looks like work. It takes
 * about this share of what the lock's own calls waste. An assumption. */
#define GUARDED_DATA_SHARE 0.25

/* Stacks are taken at the kernel's tick, which is also when it switches threads. So of a turn on a
 * crowded CPU that begins with work and ends in a busy-wait, only the wait is seen. An assumption.
 */
#define UNSEEN_WORK_SHARE 0.2

/* The most CPU time that the kernel spends on bringing in a page that needs no disk. */
#define PAGE_FAULT_NS 5e3

/* The work of a core with several busy hyperthreads, against one with a single. An assumption. */
#define SHARED_CORE_YIELD 1.25

/* Nominal speeds go by the clock, and a small core also does less in a cycle. So if they explain
 * this much of a team's unevenness, the cores are taken to explain it. An assumption. */
#define SLOW_CORE_SHARE 0.33

/* Four in five normal errors are within this many standard deviations. */
#define FOUR_IN_FIVE 1.28

/* The model's own error in a predicted time, fitted so that four measured gains in five are within
 * the range. Version 1 profiles lack timed holds and the ends of pipes. */
#define MODEL_ERROR 0.12
#define VERSION_1_ERROR 0.15

/* Where samples cannot cleanly part waste from work, the time saved is uncertain by this share. */
#define ROUGH_ERROR 0.2

/* Each doubling of the CPUs adds this much to that. */
#define PROJECTION_ERROR 0.07

#endif
