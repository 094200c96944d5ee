/* status: what storaged says of itself. It reads no disk. */
#pragma once

#include "common/link/link.h"
#include "storaged/serve/crew.h"

/* As the answer to request `id`. */
MUST_USE bool status_send(struct crew *crew, struct link *link, uint64_t id, struct error *err);
