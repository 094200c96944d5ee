/* pulse: lets the watchdog tell a stuck loop from an idle or throttled one.
 *
 * A loop is stuck if it stays within one turn while its thread is not waiting for the disk.
 * The watchdog then stops vouching for the process, and the supervisor replaces it.
 * Threads: each pulse belongs to the thread that opened it. */
#pragma once

struct pulse;

struct pulse *pulse_open(const char *loop_name);
void pulse_close(struct pulse *pulse);

/* A turn begins. One relaxed store, like pulse_rest. */
void pulse_beat(struct pulse *pulse);
/* The loop is about to wait for work, for however long. */
void pulse_rest(struct pulse *pulse);

/* For the watchdog: the name of a loop that has been stuck since the previous call, or NULL. */
const char *pulse_find_stuck(void);
