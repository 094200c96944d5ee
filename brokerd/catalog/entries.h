/* entries: a topic or a group as RocketMQ's JSON, and as the few facts that brokerd acts on. */
#pragma once

#include "brokerd/catalog/catalog.h"

/* Absent fields have RocketMQ's defaults, so empty JSON gives those. */
struct topic topic_of_json(struct slice json);
struct group group_of_json(struct slice json);

void topic_write_json(struct buffer *out, struct slice name, struct topic topic,
                      struct slice filter_type);
void group_write_default_json(struct buffer *out, struct slice name);
