/* readdress: the records that wait in one of the broker's own queues, for a time or for a decision.
 *
 * Such a record names its real queue in REAL_TOPIC and REAL_QID, and a copy goes there later. A
 * transaction is closed by an op record, whose body is its half message's queue offset. */
#pragma once

#include "common/bytes/buffer.h"
#include "common/record/record.h"

#define TRANSACTION_ID "__transactionId__"
#define CHECK_TIMES    "TRANSACTION_CHECK_TIMES"
#define CHECK_IMMUNITY "CHECK_IMMUNITY_TIME_IN_SECONDS"
#define EARLIER_HALF   "TRAN_PREPARED_QUEUE_OFFSET" /* RocketMQ's, on a half that it has put off. */

/* `space` has the properties that the record is to keep, and gains those two. */
void readdress_to(struct record *record, struct slice topic, uint32_t queue_id,
                  struct buffer *space);

/* These two put the record's new properties in `space`, which must not hold the old ones. */
/* The level is at least 1. */
void readdress_to_schedule(struct record *record, int64_t level, struct buffer *space);
void readdress_to_half_queue(struct record *record, struct buffer *space);

/* Points the record at its real queue. False if it names none that could exist. */
MUST_USE bool readdress_to_real_queue(struct record *record);
/* The same, for a caller that has found those two properties. */
MUST_USE bool readdress_to_named_queue(struct record *record, struct slice topic, struct slice id);
/* Its topic may have lost that queue meanwhile, or be draining it. It then goes to the last one,
 * which keeps both its order and, as far as can be, its priority. */
void readdress_within(struct record *record, int64_t read_queues, int64_t write_queues);

/* Its properties go in `space`. They stay as they are if there is no room for one more. */
void half_set_check_count(struct record *half, int64_t count, struct buffer *space);

/* `digits` holds its body. */
struct record op_record(uint64_t half_queue_offset, struct host host, uint8_t digits[DECIMAL_MAX]);
