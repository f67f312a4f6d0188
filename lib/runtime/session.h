/* Finds or starts the sampler, and talks to it. */
#ifndef QPROF_RUNTIME_SESSION_H
#define QPROF_RUNTIME_SESSION_H

#include "lib/contract/session.h"
#include "lib/runtime/base.h"

#pragma GCC visibility push(hidden)

/* Joins the session of an ancestor, or starts one. False, after saying why, if there is none. */
bool session_open(void);

/* A connection that keeps the sampler from ending until it is used or closed; or -errno. */
int session_connect(void);

/* Makes this process's region and hands it over, closing the connection. */
bool session_register(int connection);

/* Connects and registers, at start-up. */
bool session_join(void);

/* If this process started the sampler, before an exec or since: waits for the profile, as long as
 * the sampler answers. */
void session_finish(int wait_status);

/* Runs `qprof sampler` as a process that the program cannot see. */
bool sampler_spawn(struct greeting *greeting);

/* For the programs that this process executes: they are not to join, or not to name a ptracer. */
void session_note_sandbox(void);
void session_note_ptracer(void);

#pragma GCC visibility pop
#endif
