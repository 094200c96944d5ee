/* inquiry: what admin errands ask of storaged and of the catalog. A call that fails has made the
 * errand's answer say why. Threads: the errand's helper; calls block. */
#pragma once

#include "brokerd/admin/refusals.h"
#include "brokerd/broker.h"
#include "brokerd/request/errand.h"

/* Each answer sees the commits that came before the errand. */
MUST_USE bool inquire(struct errand *errand, Pb__Control *request, Pb__Control__BodyCase expected,
                      struct parcel *out);
/* For a request that is answered by `done`. */
bool instruct(struct errand *errand, Pb__Control *request);

/* Gives queue_reports, one for each of the topic's first `count` queues. `group` may be empty. */
MUST_USE bool inquire_queues(struct errand *errand, const char *topic, int32_t count,
                             const char *group, struct parcel *out);
/* Gives offset_list. An empty topic or group stands for all. */
MUST_USE bool inquire_offsets(struct errand *errand, const char *topic, const char *group,
                              struct parcel *out);

MUST_USE bool inquire_topic(struct errand *errand, const char *name, struct topic *out);

/* Reads a topic's name that the request may leave out or blank. The caller frees it. */
MUST_USE char *errand_optional_topic(struct errand *errand, const char *field);
