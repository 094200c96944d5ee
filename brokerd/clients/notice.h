/* notice: reaches a group's member on its own reactor. Threads: any. */
#pragma once

#include "brokerd/clients/consumers.h"

enum notice_kind {
    NOTICE_REBALANCE, /* Sends NOTIFY_CONSUMER_IDS_CHANGED. */
    NOTICE_EXPIRY,    /* Closes the connection. */
};

void notice_post(const struct member *member, const char *group, enum notice_kind kind);
