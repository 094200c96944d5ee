#include "cli/status/watch.h"

#include <inttypes.h>
#include <stddef.h>
#include <stdio.h>

#include "cli/status/rates.h"
#include "cli/status/report.h"
#include "common/clock/clock.h"
#include "common/json/writer.h"
#include "common/log/log.h"
#include "common/thread/poller.h"

enum {
    LINES_PER_HEADING = 20,
    FIGURE_WIDTH = 9,
};

struct unit {
    double step;
    const char *suffixes[4];
};

static const struct unit plain = {0, {""}};
static const struct unit bytes = {1024, {"B", "K", "M", "G"}};
static const struct unit microseconds = {1000, {"us", "ms", "s"}};

static const struct figure {
    const char *heading;
    const char *key;
    size_t offset;
    const struct unit *unit;
} figures[] = {
    {"IN/s", "messagesInPerSecond", offsetof(struct rates, messages_in), &plain},
    {"BYTES/s", "bytesInPerSecond", offsetof(struct rates, bytes_in), &bytes},
    {"OUT/s", "messagesOutPerSecond", offsetof(struct rates, messages_out), &plain},
    {"BYTES/s", "bytesOutPerSecond", offsetof(struct rates, bytes_out), &bytes},
    {"LAG", "consumerLag", offsetof(struct rates, consumer_lag), &plain},
    {"SEND p50", "sendP50Us", offsetof(struct rates, send_p50_us), &microseconds},
    {"SEND p99", "sendP99Us", offsetof(struct rates, send_p99_us), &microseconds},
    {"SYNC p99", "syncP99Us", offsetof(struct rates, sync_p99_us), &microseconds},
    {"UNSYNCED", "unsyncedBytes", offsetof(struct rates, unsynced_bytes), &bytes},
};

struct subject {
    char *name;
    const struct address *address;
    struct buffer report; /* The latest; empty if there was no answer. */
    int64_t report_ms;
    struct rates rates;
    char *problem; /* NULL if it is healthy. */
};

struct subjects {
    VECTOR(struct subject) all;
    int name_width;
};

static int64_t value_of(const struct subject *subject, const struct figure *figure)
{
    int64_t value = 0;
    memcpy(&value, (const char *)&subject->rates + figure->offset, sizeof value);
    return value;
}

/* False if the broker is not Gantry. */
static bool sample(struct subject *subject)
{
    AUTO_BUFFER struct buffer before = subject->report;
    struct error err;
    subject->report = (struct buffer){0};
    free(TAKE(subject->problem));
    bool has_answer = report_fetch(subject->address, &subject->report, &err);
    struct slice json = buffer_slice(&subject->report);
    if (!has_answer) {
        subject->problem = text_copy(err.message);
    } else if (!json_find_bool(json, "healthy", false)) {
        struct json_reader r = json_find(json, "problems");
        json_enter_array(&r);
        subject->problem =
            json_next_item(&r) ? json_string_copy(json_read_string(&r)) : text_copy("not healthy");
    }
    int64_t now_ms = clock_monotonic_ms();
    subject->rates = rates_between(buffer_slice(&before), json, now_ms - subject->report_ms);
    subject->report_ms = now_ms;
    return has_answer || err.code != ERROR_UNSUPPORTED;
}

static void print_figure(int64_t value, const struct unit *unit)
{
    double scaled = (double)value;
    size_t step = 0;
    for (; step + 1 < COUNT_OF(unit->suffixes) && unit->suffixes[step + 1] && scaled >= unit->step;
         step++)
        scaled /= unit->step;
    AUTO_FREE char *text = text_format("%.*f%s", step > 0, scaled, unit->suffixes[step]);
    printf(" %*s", FIGURE_WIDTH, value < 0 ? "-" : text);
}

static void print_heading(int name_width)
{
    printf("%-8s  %-*s", "TIME", name_width, "BROKER");
    for (size_t i = 0; i < COUNT_OF(figures); i++)
        printf(" %*s", FIGURE_WIDTH, figures[i].heading);
    puts("  HEALTH");
}

static void print_line(const struct subject *subject, int name_width)
{
    char now[16] = "";
    struct tm local;
    if (localtime_r(&(time_t){clock_wall_ms() / 1000}, &local))
        (void)strftime(now, sizeof now, "%T", &local);
    printf("%s  %-*s", now, name_width, subject->name);
    for (size_t i = 0; i < COUNT_OF(figures); i++)
        print_figure(value_of(subject, &figures[i]), figures[i].unit);
    printf("  %s\n", subject->problem ? ESCAPED(slice_of_text(subject->problem)) : "ok");
}

static void print_json(const struct subject *subject)
{
    AUTO_BUFFER struct buffer json = {0};
    struct json_writer w = json_writer_over(&json, JSON_COMPACT);
    json_begin_object(&w);
    json_field_i64(&w, "timestamp", clock_wall_ms());
    json_field_text(&w, "broker", subject->name);
    json_field_bool(&w, "healthy", !subject->problem);
    json_field_text(&w, "problem", subject->problem ? subject->problem : "");
    for (size_t i = 0; i < COUNT_OF(figures); i++) {
        json_key(&w, figures[i].key);
        if (value_of(subject, &figures[i]) < 0)
            json_write_null(&w);
        else
            json_write_i64(&w, value_of(subject, &figures[i]));
    }
    json_end_object(&w);
    puts(buffer_text(&json));
}

static void subject_free(struct subject *subject)
{
    free(subject->name);
    free(subject->problem);
    buffer_free(&subject->report);
}

static void add_subject(struct subjects *subjects, const struct peer *peer,
                        const struct replica *replica)
{
    struct subject subject = {.address = &replica->address};
    subject.name = replica->id == 0 ? text_copy(peer->name)
                                    : text_format("%s/%" PRId64, peer->name, replica->id);
    if (!sample(&subject)) {
        command_note("%s", subject.problem);
        subject_free(&subject);
        return;
    }
    subjects->name_width = MAX(subjects->name_width, (int)strlen(subject.name));
    VECTOR_PUSH(&subjects->all, subject);
}

/* Returns whether all are healthy. */
static bool show_round(const struct watch *watch, struct subjects *subjects, int64_t round)
{
    bool are_healthy = true;
    int64_t rounds_per_heading = MAX(LINES_PER_HEADING / (int64_t)subjects->all.count, 1);
    if (!watch->is_json && round % rounds_per_heading == 0)
        print_heading(subjects->name_width);
    VECTOR_EACH(subject, &subjects->all) {
        sample(subject);
        are_healthy &= !subject->problem;
        if (watch->is_json)
            print_json(subject);
        else
            print_line(subject, subjects->name_width);
    }
    return are_healthy;
}

int watch_fleet(const struct watch *watch, const struct fleet *fleet)
{
    struct subjects subjects = {.name_width = sizeof "BROKER" - 1};
    VECTOR_EACH(peer, &fleet->peers)
        VECTOR_EACH(replica, &peer->replicas)
            add_subject(&subjects, peer, replica);
    bool are_healthy = false;
    for (int64_t round = 0; subjects.all.count > 0 && (watch->count == 0 || round < watch->count);
         round++) {
        wait_readable(-1, -1, (int)MAX(watch->interval_s, 1) * 1000);
        are_healthy = show_round(watch, &subjects, round);
        if (fflush(stdout) != 0)
            break;
    }
    VECTOR_EACH(subject, &subjects.all)
        subject_free(subject);
    VECTOR_FREE(&subjects.all);
    return are_healthy ? EXIT_SUCCESS : EXIT_FAILURE;
}
