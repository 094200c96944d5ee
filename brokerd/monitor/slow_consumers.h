/* slow_consumers: disableConsumeIfConsumerReadSlowly. A group whose last pull read further from
 * the log's end than consumerFallbehindThreshold gets consumeEnable=false, until an operator sets
 * it back. Threads: any that may wait for storaged. */
#pragma once

#include "brokerd/broker.h"

MUST_USE bool slow_consumers_disable(struct broker *broker, struct error *err);
