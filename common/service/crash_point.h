/* crash_point: lets a test kill a process at an exact step.
 *
 * With GANTRY_CRASH_AT=name:n:r in its environment, a daemon that has had r predecessors (0) sends
 * itself SIGKILL the n-th time (1) it passes that point. With GANTRY_CRASH_HANGS too, the thread
 * stays there instead. Only test builds have the points. */
#pragma once

#ifdef GANTRY_CRASH_POINTS
void crash_point_pass(const char *name);
#define CRASH_POINT(name) crash_point_pass(name)
#else
#define CRASH_POINT(name) ((void)0)
#endif
