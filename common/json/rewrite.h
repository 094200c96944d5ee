/* rewrite: turns JSON into JSON without knowing what it means, so that unknown fields survive.
 *
 * Numbers, escapes and the quoting of keys come out as they went in. */
#pragma once

#include "common/json/reader.h"
#include "common/json/writer.h"

/* Moves one value from the reader to the writer, in the writer's layout. */
void json_copy(struct json_reader *r, struct json_writer *w);

/* Writes a key that json_next_field gave. */
void json_copy_key(struct json_string key, struct json_writer *w);

/* These append compact JSON to `out`, which must not hold the input; on failure, nothing. */

MUST_USE bool json_compact(struct slice json, struct buffer *out, struct error *err);

/* The fields of `base` in their order, each replaced whole if `changes` has it too; then the other
 * fields of `changes`. An empty slice stands for an empty object. */
MUST_USE bool json_merge(struct slice base, struct slice changes, struct buffer *out,
                         struct error *err);
