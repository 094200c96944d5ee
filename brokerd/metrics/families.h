/* families: the metrics, by subject. docs/metrics.md describes each. Those named rocketmq_* are
 * RocketMQ 5's (BrokerMetricsManager, DefaultStoreMetricsManager).
 * Threads: any that may wait for storaged. */
#pragma once

#include "brokerd/broker.h"
#include "brokerd/metrics/health.h"
#include "brokerd/metrics/page.h"

void families_of_broker(struct page *page, struct broker *broker, const struct health *health);
void families_of_clients(struct page *page, struct broker *broker);
void families_of_messages(struct page *page, struct broker *broker);
/* These two need a storaged that answers. */
void families_of_lag(struct page *page, struct broker *broker);
void families_of_store(struct page *page, const struct settings *settings,
                       const Pb__StoreStatus *store);
