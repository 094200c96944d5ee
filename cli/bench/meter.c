#include "cli/bench/meter.h"

#include <stdio.h>

#include "common/clock/clock.h"

enum {
    NS_PER_MS = 1000000,
    LATE_MS = 100, /* What was due in a run's last moments is not overdue. */
};

void meter_start(struct meter *meter)
{
    meter->now_ns = meter->begun_ns = meter->heard_ns = clock_monotonic_ns();
    meter->counted_from_ns = meter->begun_ns + meter->load->warm_up_ms * NS_PER_MS;
}

static bool is_below_limit(const struct meter *meter)
{
    return meter->load->message_limit == 0 || meter->scheduled < meter->load->message_limit;
}

bool meter_has_more(const struct meter *meter)
{
    int64_t duration_ms = meter->load->duration_ms;
    return is_below_limit(meter) &&
           (duration_ms == 0 || meter->now_ns < meter->counted_from_ns + duration_ms * NS_PER_MS);
}

int64_t meter_next_due_ns(const struct meter *meter)
{
    if (meter->load->rate == 0)
        return meter->now_ns;
    return meter->begun_ns + (int64_t)((double)meter->scheduled * 1e9 / (double)meter->load->rate);
}

int64_t meter_begin_request(struct meter *meter, int64_t messages)
{
    int64_t due_ns = meter_next_due_ns(meter);
    meter->scheduled += messages;
    if (meter->waiting++ == 0)
        meter->heard_ns = meter->now_ns;
    return due_ns;
}

void meter_end_request(struct meter *meter)
{
    struct load_result *result = meter->result;
    if (meter_is_counting(meter))
        result->longest_pause_ns = MAX(result->longest_pause_ns, meter->now_ns - meter->heard_ns);
    meter->heard_ns = meter->now_ns;
    meter->waiting--;
}

void meter_note_latency(const struct meter *meter, struct histogram *histogram, int64_t due_ns)
{
    histogram_add(histogram, MAX(meter->now_ns - due_ns, 0));
}

void meter_note_refusal(struct meter *meter, const struct frame_head *head, int64_t messages)
{
    struct load_result *result = meter->result;
    if (!meter_is_counting(meter))
        return;
    if (result->refused == 0)
        (void)snprintf(result->first_refusal, sizeof result->first_refusal, "code %d: %.*s",
                       head->code, SLICE_ARG(head->remark));
    result->refused += messages;
}

void meter_stop(struct meter *meter)
{
    const struct load *load = meter->load;
    int64_t due = load->rate * (load->warm_up_ms + load->duration_ms - LATE_MS) / 1000;
    if (load->message_limit > 0)
        due = MIN(due, load->message_limit);
    meter->result->overdue = MAX(due - meter->scheduled, 0);
}
