/* checker: asks producers about their undecided transactions, on a thread of its own. storaged
 * says which are due, and counts the checks. */
#pragma once

#include "common/thread/worker.h"

struct broker;

struct checker {
    struct broker *broker;
    struct worker worker;
};

void checker_start(struct checker *checker, struct broker *broker);
void checker_stop(struct checker *checker);
