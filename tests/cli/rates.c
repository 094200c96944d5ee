#include "cli/status/rates.h"

#include "tests/common/checks.h"

#define REPORT(pid, messages, buckets)                                                             \
    SLICE("{\"processes\":[{\"name\":\"brokerd\",\"pid\":" #pid "}],"                              \
          "\"store\":{\"writeOffset\":900,\"durableOffset\":800},"                                 \
          "\"traffic\":{\"messagesIn\":" #messages ",\"consumerLag\":7,\"syncTime\":null,"         \
          "\"sendTime\":{\"buckets\":[" buckets "]}}}")

Test(rates, cover_only_the_interval)
{
    struct rates rates =
        rates_between(REPORT(1, 1000, "1000,0,0,0"), REPORT(1, 1100, "1000,50,48,2"), 2000);
    cr_expect_eq(rates.messages_in, 50);
    cr_expect_eq(rates.send_p50_us, 2);
    cr_expect_eq(rates.send_p99_us, 8);
    cr_expect_eq(rates.sync_p99_us, -1);
    cr_expect_eq(rates.consumer_lag, 7);
    cr_expect_eq(rates.unsynced_bytes, 100);
}

Test(rates, count_from_zero_after_a_restart_and_are_unknown_after_silence)
{
    cr_expect_eq(rates_between(REPORT(1, 1000, ""), REPORT(2, 30, ""), 1000).messages_in, 30);
    cr_expect_eq(rates_between(SLICE(""), REPORT(2, 30, ""), 1000).messages_in, -1);
    cr_expect_eq(rates_between(REPORT(1, 1000, ""), SLICE(""), 1000).consumer_lag, -1);
}
