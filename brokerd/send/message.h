/* message: checks what a producer sent, and builds its finished records in the append ring. */
#pragma once

#include "brokerd/request/request.h"
#include "common/config/settings.h"

/* The most that one send's records may come to. */
size_t message_records_size_max(const struct settings *settings);

/* `sent` has the header's fields, the properties as sent and the frame's body. These answer, park
 * the request, or leave it to be answered when it is stored. */
void message_store(struct request *request, struct record sent, bool is_dead_letter);
void message_store_batch(struct request *request, struct record sent);
