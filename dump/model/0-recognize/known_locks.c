#include "dump/model/0-recognize/known_locks.h"

#include "lib/common/memory.h"

const struct known_lock known_locks[] = {
	{STYLE_INNER_BRIEF, KIND_MUTEX, NULL, "rand|random|srand|srandom",
	 "the one generator that all threads share",
	 "give each thread a generator of its own, such as random_r or std::mt19937."},
	{STYLE_INNER, KIND_MUTEX, NULL,
	 "malloc|calloc|realloc|free|cfree|memalign|posix_memalign|aligned_alloc|_int_malloc|"
	 "_int_free*|_int_realloc",
	 "an arena of the heap, which threads share if there are few or if one frees another's "
	 "blocks",
	 "reuse blocks within each thread, unset MALLOC_ARENA_MAX, or preload an allocator such as "
	 "jemalloc."},
	{STYLE_INNER, KIND_MUTEX, NULL,
	 "*printf|*scanf|fwrite|fread|fputs|fgets|puts|putc|fputc|putchar|getc|fgetc|getchar|"
	 "ungetc|getline|getdelim|fflush|flockfile|funlockfile|fopen*|fclose|fseek*|ftell*|_IO_*",
	 "a stream that threads share, for all of each call",
	 "format into a buffer of the thread's own and write it in large blocks, or give each "
	 "thread its own stream."},
	{STYLE_INNER, KIND_MUTEX, NULL,
	 "localtime*|gmtime*|mktime|timegm|timelocal|strftime*|ctime*|tzset|__tz_convert",
	 "the time zone, even for UTC",
	 "convert each second or day once and keep the result, or use std::chrono's calendar."},
	{STYLE_INNER, KIND_MUTEX, NULL, "regexec|re_search|re_match",
	 "a compiled pattern, for all of each match",
	 "compile a copy of the pattern for each thread."},
	{STYLE_INNER, KIND_MUTEX, NULL,
	 "dl_iterate_phdr|_Unwind_Find_FDE|dlopen|dlclose|dlsym|dladdr",
	 "the list of loaded libraries, which exceptions and backtraces search too",
	 "throw less often, and keep what dlsym returns."},
	{STYLE_FILE, KIND_USER_LOCK, NULL, "flock|lockf*|fcntl*|__fcntl*", "the file",
	 "do the work before taking the lock, or lock separate files or ranges."},
	{STYLE_OUTER, KIND_SPINLOCK, NULL,
	 "*spin_mutex::lock|*spin_rw_mutex::lock|*queuing_mutex::scoped_lock::acquire|"
	 "*SpinLock::lock|*SpinLock::Lock|*SpinLock::SlowLock|*spinlock::lock|*Spinlock::lock",
	 "its section by spinning",
	 "move the work out of the critical section, or split the lock."},
	{STYLE_OUTER, KIND_MUTEX, "a Java monitor", "ObjectMonitor::enter|ObjectMonitor::EnterI",
	 "a synchronized method or block",
	 "move the work out of it, or synchronize on separate objects. jstack names the object."},
	{STYLE_INTERPRETER, KIND_MUTEX, "Python's GIL",
	 "take_gil|PyEval_RestoreThread|PyEval_AcquireThread|_PyEval_EvalFrameDefault|"
	 "_Py_HandlePending",
	 "the interpreter, so only one thread at a time runs Python code",
	 "use processes (multiprocessing, ProcessPoolExecutor), code that releases the GIL, or a "
	 "free-threaded Python."},
	{STYLE_INNER, KIND_MUTEX, NULL, "__lll_lock_wait_private|__lll_lock_wake_private",
	 "state of the C library that all threads share",
	 "call it less often, or keep its result in each thread."},
};

const size_t known_lock_count = ARRAY_LENGTH(known_locks);
