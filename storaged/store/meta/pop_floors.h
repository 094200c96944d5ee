/* pop_floors: where each popping group's first unacknowledged message was at the last clean stop.
 *
 * That stop moves the offsets past such messages, as RocketMQ expects, and leaves records at the
 * log's end that bring them back. A repair that gives those up must move the offsets back. The file
 * is gantry/state/pop-floors: the log offset of those records 8, then for each floor 1 + topic,
 * 1 + group, queue id 4, offset 8. */
#pragma once

#include "storaged/store/meta/offsets.h"

void pop_floors_begin(struct buffer *floors, uint64_t records_offset);
void pop_floors_add(struct buffer *floors, struct group_offset floor);
/* Durably. An empty buffer removes the file. */
MUST_USE bool pop_floors_save(const char *state_folder, struct slice floors, struct error *err);

/* Durably moves the offsets back, unless the records lie wholly after `damage_end`. */
MUST_USE bool pop_floors_restore(const char *state_folder, struct offsets *offsets,
                                 uint64_t damage_end, struct error *err);
