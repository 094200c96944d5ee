/* gate: checks a request against the ACL, in RocketMQ's order (PlainPermissionManager.validate):
 * the global white list, the account's own, the signature, and then the request's rule.
 *
 * It takes a lock only when the accounts have changed. Threads: one for each reactor. */
#pragma once

#include "brokerd/request/request.h"
#include "common/security/signature.h"

struct accounts;

/* Starts zeroed. */
struct gate {
    struct accounts *accounts;
    struct signer signer;
};

/* Only while ACL is on. If false, it has answered or parked the request. */
MUST_USE bool gate_admits(struct gate *gate, struct request *request);
void gate_free(struct gate *gate);

struct member;

/* Whether the account or the address of a client's last heartbeat may send there. Any thread. */
bool gate_lets_publish(struct broker *broker, const struct member *member, struct slice topic);
