#include "cli/bench/load.h"

#include <inttypes.h>
#include <poll.h>
#include <stdio.h>

#include "cli/client/requests.h"
#include "cli/client/target.h"
#include "common/clock/clock.h"
#include "common/json/reader.h"

enum {
    NS_PER_MS = 1000000,
    SILENCE_MAX_MS = 30000,
    UNIQUE_DIGITS = 16,
};

struct in_flight {
    int32_t opaque; /* 0: the slot is free. */
    int64_t sent_ns;
};

struct line {
    struct client client;
    struct in_flight *slots;
    int64_t waiting;
    size_t free_hint;
    size_t answer_hint;
};

struct run {
    const struct load *load;
    struct load_result *result;
    struct line *lines;
    struct pollfd *fds;
    struct outgoing message;
    struct buffer properties;
    struct buffer body;
    int64_t sent;
    int64_t waiting;
    int64_t begun_ns;
    int64_t counted_from_ns;
    int64_t heard_ns;
};

static void run_free(struct run *run)
{
    for (int64_t i = 0; i < run->load->connections; i++) {
        client_close(&run->lines[i].client);
        free(run->lines[i].slots);
    }
    free(run->lines);
    free(run->fds);
    buffer_free(&run->properties);
    buffer_free(&run->body);
}

static bool ensure_topic(struct client *client, const struct load *load, struct error *err)
{
    struct frame_writer w = client_begin(client, REQUEST_GET_ALL_TOPIC_CONFIG);
    if (!client_call_ok(client, &w, err))
        return false;
    struct slice config =
        json_find_raw(json_find_raw(client->frame.body, "topicConfigTable"), load->topic);
    return json_find_i64(config, "writeQueueNums", 0) >= load->queues ||
           request_create_topic(client, load->topic, load->queues, err);
}

static bool run_open(struct run *run, struct error *err)
{
    const struct load *load = run->load;
    run->lines = memory_zeroed((size_t)load->connections, sizeof *run->lines);
    run->fds = memory_zeroed((size_t)load->connections, sizeof *run->fds);
    for (int64_t i = 0; i < load->connections; i++) {
        run->lines[i] = (struct line){
            CLIENT_NONE, .slots = memory_zeroed((size_t)load->in_flight, sizeof(struct in_flight))};
        run->lines[i].client.timeout_ms = SILENCE_MAX_MS;
        run->lines[i].client.encoding = load->uses_binary_headers ? FRAME_BINARY : FRAME_JSON;
    }
    for (int64_t i = 0; i < load->connections; i++) {
        if (!target_connect(&run->lines[i].client, &load->broker, err))
            return false;
        run->fds[i] = (struct pollfd){.fd = run->lines[i].client.fd, .events = POLLIN};
    }
    /* Like the Java client's: a tag, and a unique key for the broker to index. */
    buffer_printf(&run->properties, "WAIT\1true\2TAGS\1TagA\2UNIQ_KEY\1%016" PRIX64 "%0*d",
                  clock_wall_ms(), UNIQUE_DIGITS, 0);
    for (uint32_t noise = 1; run->body.size < (size_t)load->body_size;
         noise = noise * 1664525 + 1013904223)
        buffer_add_u8(&run->body, (uint8_t)('a' + (noise >> 24) % 26));
    run->message = (struct outgoing){.topic = load->topic,
                                     .properties = buffer_slice(&run->properties),
                                     .body = buffer_slice(&run->body)};
    return ensure_topic(&run->lines[0].client, load, err);
}

/* Answers mostly come in order, so the search seldom takes a second step. */
static struct in_flight *find_slot(const struct run *run, struct line *line, size_t *hint,
                                   int32_t opaque)
{
    for (int64_t tries = 0; tries < run->load->in_flight; tries++) {
        struct in_flight *slot = &line->slots[*hint];
        *hint = *hint + 1 < (size_t)run->load->in_flight ? *hint + 1 : 0;
        if (slot->opaque == opaque)
            return slot;
    }
    return NULL;
}

static int64_t next_due_ns(const struct run *run)
{
    return run->begun_ns + (int64_t)((double)run->sent * 1e9 / (double)run->load->rate);
}

static bool has_more_to_send(const struct run *run, int64_t now_ns)
{
    const struct load *load = run->load;
    return (load->message_limit == 0 || run->sent < load->message_limit) &&
           (load->duration_ms == 0 ||
            now_ns < run->counted_from_ns + load->duration_ms * NS_PER_MS);
}

static bool fill(struct run *run, struct line *line, int64_t now_ns, struct error *err)
{
    const struct load *load = run->load;
    while (line->waiting < load->in_flight && has_more_to_send(run, now_ns) &&
           (load->rate == 0 || next_due_ns(run) <= now_ns)) {
        for (int i = 0; i < UNIQUE_DIGITS; i++)
            run->properties.data[run->properties.size - 1 - (size_t)i] =
                (uint8_t) "0123456789ABCDEF"[run->sent >> 4 * i & 0xF];
        run->message.queue_id = run->sent % load->queues;
        struct frame_writer w = request_send(&line->client, &run->message);
        frame_end(&w);
        *find_slot(run, line, &line->free_hint, 0) =
            (struct in_flight){line->client.last_opaque, load->rate ? next_due_ns(run) : now_ns};
        if (run->waiting++ == 0)
            run->heard_ns = now_ns;
        line->waiting++;
        run->sent++;
    }
    return client_flush(&line->client, err);
}

static void count_answer(struct run *run, struct line *line, int64_t now_ns)
{
    const struct frame_head *head = &line->client.frame.head;
    struct load_result *result = run->result;
    struct in_flight *slot =
        head->opaque ? find_slot(run, line, &line->answer_hint, head->opaque) : NULL;
    if (!slot)
        return;
    slot->opaque = 0;
    line->waiting--;
    run->waiting--;
    if (now_ns < run->counted_from_ns)
        return;
    if (head->code == RESPONSE_SUCCESS) {
        result->stored++;
        histogram_add(&result->latency, now_ns - slot->sent_ns);
    } else if (result->refused++ == 0) {
        (void)snprintf(result->first_refusal, sizeof result->first_refusal, "code %d: %.*s",
                       head->code, SLICE_ARG(head->remark));
    }
}

static bool take_answers(struct run *run, struct line *line, struct error *err)
{
    if (!client_receive(&line->client, err))
        return false;
    int64_t now_ns = clock_monotonic_ns();
    if (now_ns >= run->counted_from_ns)
        run->result->longest_pause_ns = MAX(run->result->longest_pause_ns, now_ns - run->heard_ns);
    run->heard_ns = now_ns;
    for (count_answer(run, line, now_ns); client_has_frame(&line->client);
         count_answer(run, line, now_ns))
        if (!client_receive(&line->client, err))
            return false;
    return true;
}

static bool run_round(struct run *run, int64_t round, struct error *err)
{
    const struct load *load = run->load;
    int64_t now_ns = clock_monotonic_ns();
    for (int64_t i = 0; i < load->connections; i++)
        if (!fill(run, &run->lines[(round + i) % load->connections], now_ns, err))
            return false;
    if (run->waiting > 0 && now_ns - run->heard_ns > (int64_t)SILENCE_MAX_MS * NS_PER_MS)
        return error_set(err, ERROR_TIMEOUT, "the broker has answered nothing for %d s",
                         SILENCE_MAX_MS / 1000);
    int64_t wait_ns = NS_PER_MS;
    if (load->rate && next_due_ns(run) > now_ns)
        wait_ns = MIN(wait_ns, next_due_ns(run) - now_ns);
    ppoll(run->fds, (nfds_t)load->connections, &(struct timespec){.tv_nsec = wait_ns}, NULL);
    for (int64_t i = 0; i < load->connections; i++)
        if (run->fds[i].revents && !take_answers(run, &run->lines[i], err))
            return false;
    return true;
}

bool load_run(const struct load *load, struct load_result *out, struct error *err)
{
    __attribute__((cleanup(run_free))) struct run run = {.load = load, .result = out};
    *out = (struct load_result){0};
    if (!run_open(&run, err))
        return false;
    run.begun_ns = clock_monotonic_ns();
    run.counted_from_ns = run.begun_ns + load->warm_up_ms * NS_PER_MS;
    for (int64_t round = 0; run.waiting > 0 || has_more_to_send(&run, clock_monotonic_ns());
         round++) {
        if (!run_round(&run, round, err))
            return false;
        out->elapsed_ns = clock_monotonic_ns() - run.counted_from_ns;
        if (load->on_round && !load->on_round(load->context, out->elapsed_ns / NS_PER_MS))
            break;
    }
    return true;
}
