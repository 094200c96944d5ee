/* ledger: what the log's records do to the open transactions. Threads: the append loop. */
#pragma once

#include "common/record/record.h"
#include "storaged/state/transactions/halves.h"

enum {
    DECISIONS_KEPT = 1024
};

struct decision {
    uint64_t half_offset;
    uint64_t until; /* In the log, after its record. */
    bool is_commit;
};

struct ledger {
    struct halves halves;
    /* The last of those that a producer was asked for, whose own word may be yet to come. They are
     * not saved. */
    struct decision decisions[DECISIONS_KEPT];
    size_t decision_count;
    _Atomic uint64_t committed;
    _Atomic uint64_t rolled_back;
    _Atomic uint64_t abandoned;
};

bool record_is_transactional(const struct record *record);
/* For each such record, in log order and with its stamp. A repeat changes nothing. */
void ledger_apply(struct ledger *ledger, const struct record *record);
/* Closes the halves before that queue offset, which a Java master has finished with. */
void ledger_pass(struct ledger *ledger, uint64_t queue_offset);
/* NULL unless that half's decision is among those kept, and says what that record would. */
const struct decision *ledger_find_repeated(const struct ledger *ledger, uint64_t half_offset,
                                            const struct record *first);
