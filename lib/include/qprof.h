/*
 * Tells qprof what it cannot see for itself. For C and C++; see qprof(3).
 *
 * This header is all that a program needs. The calls take effect when it is linked with -lqprof or
 * run under `qprof record`, and otherwise cost a load and a branch. Define QPROF_DISABLE to compile
 * them out. They are statements, evaluate each argument once, and copy their strings. Any thread
 * may make them, and none changes errno.
 */
#ifndef QPROF_H
#define QPROF_H

/* Names a lock, condition or any other object. Objects of one kind and name share a row. */
#define qprof_name(object, name) QPROF_CALL_(QPROF_NAME_, object, name, 0)

/* Names the calling thread. */
#define qprof_name_thread(name) QPROF_CALL_(QPROF_NAME_THREAD_, QPROF_NULL_, name, 0)

/* For a lock of the program's own: after a failed attempt, on success, and before the release. */
#define qprof_lock_waiting(lock) QPROF_CALL_(QPROF_LOCK_WAITING_, lock, QPROF_NULL_, 0)
#define qprof_lock_acquired(lock) QPROF_CALL_(QPROF_LOCK_ACQUIRED_, lock, QPROF_NULL_, 0)
#define qprof_lock_releasing(lock) QPROF_CALL_(QPROF_LOCK_RELEASING_, lock, QPROF_NULL_, 0)

/* Around a wait for a queue or a flag; and in another thread, before it ends such a wait. */
#define qprof_wait_begin(object) QPROF_CALL_(QPROF_WAIT_BEGIN_, object, QPROF_NULL_, 0)
#define qprof_wait_end(object) QPROF_CALL_(QPROF_WAIT_END_, object, QPROF_NULL_, 0)
#define qprof_wake(object) QPROF_CALL_(QPROF_WAKE_, object, QPROF_NULL_, 0)

/* From here on the whole process is in the stage of this name. */
#define qprof_stage(name) QPROF_CALL_(QPROF_STAGE_, QPROF_NULL_, name, 0)

/* The process is left out of the profile until each pause has had its resume. */
#define qprof_pause() QPROF_CALL_(QPROF_PAUSE_, QPROF_NULL_, QPROF_NULL_, 0)
#define qprof_resume() QPROF_CALL_(QPROF_RESUME_, QPROF_NULL_, QPROF_NULL_, 0)

/* Marks this moment, so that a report can show what led up to it. */
#define qprof_trigger() QPROF_CALL_(QPROF_TRIGGER_, QPROF_NULL_, QPROF_NULL_, 0)

/* Adds `amount` to the event of this name, at the present call stack. */
#define qprof_count(name, amount) QPROF_CALL_(QPROF_COUNT_, QPROF_NULL_, name, amount)

/* ---- The rest is not for programs to use. The numbers and the entry point never change. */

enum qprof_request_ {
	QPROF_NAME_ = 1,
	QPROF_NAME_THREAD_ = 2,
	QPROF_LOCK_WAITING_ = 3,
	QPROF_LOCK_ACQUIRED_ = 4,
	QPROF_LOCK_RELEASING_ = 5,
	QPROF_WAIT_BEGIN_ = 6,
	QPROF_WAIT_END_ = 7,
	QPROF_WAKE_ = 8,
	QPROF_STAGE_ = 9,
	QPROF_PAUSE_ = 10,
	QPROF_RESUME_ = 11,
	QPROF_TRIGGER_ = 12,
	QPROF_COUNT_ = 13
};

#if defined(__cplusplus) && __cplusplus >= 201103L
#define QPROF_NULL_ nullptr
#else
#define QPROF_NULL_ 0
#endif

#ifdef __cplusplus
#define QPROF_CAST_(type, value) static_cast<type>(value)
#else
#define QPROF_CAST_(type, value) ((type)(value))
#endif

#if defined(QPROF_DISABLE) || !defined(__linux__) || !defined(__GNUC__) || !defined(__LP64__)

#define QPROF_CALL_(request, object, text, amount)                                                 \
	do {                                                                                       \
		(void)(object);                                                                    \
		(void)(text);                                                                      \
		(void)(amount);                                                                    \
	} while (0)

#else

#include <dlfcn.h>
#include <errno.h>

typedef void qprof_entry_(int request, const volatile void *object, const char *text,
			  unsigned long amount);

/* Found with dlsym(): the linker would settle a weak reference for good in a program without PIE.
 */
static qprof_entry_ *qprof_library_;

/* The priority puts it ahead of the constructors of C++ objects. */
static __attribute__((constructor(101), no_instrument_function)) void qprof_find_library_(void)
{
	int saved_errno = errno;
	void *entry = dlsym(QPROF_NULL_, "qprof_request");

	if (!entry)
		dlerror();
	__builtin_memcpy(&qprof_library_, &entry, sizeof(entry));
	errno = saved_errno;
}

/* A macro, and never a tail call, so that the call's place is the program's own line. */
#define QPROF_CALL_(request, object, text, amount)                                                 \
	do {                                                                                       \
		const volatile void *qprof_object_ = (object);                                     \
		const char *qprof_text_ = (text);                                                  \
		unsigned long qprof_amount_ = QPROF_CAST_(unsigned long, amount);                  \
                                                                                                   \
		if (__builtin_expect(qprof_library_ != QPROF_NULL_, 0)) {                          \
			qprof_library_(request, qprof_object_, qprof_text_, qprof_amount_);        \
			__asm__ __volatile__("");                                                  \
		}                                                                                  \
	} while (0)

#endif
#endif
