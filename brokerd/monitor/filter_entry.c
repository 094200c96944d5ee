#include "brokerd/monitor/filter_entry.h"

#include "common/hash/crc32.h"
#include "common/json/reader.h"
#include "common/json/writer.h"
#include "common/memory/memory.h"

/* What RocketMQ's default settings give. It discards the file if a filter has another shape. */
enum {
    BLOOM_BITS = 112,
    BLOOM_POSITIONS = 3
};

struct filter {
    struct live_filter subscription;
    int64_t born_ms;
    int64_t dead_ms;    /* It is dead unless this is before its birth. */
    struct slice bloom; /* JSON, or empty for new positions. */
};

struct rewrite {
    const struct filter_revision *revision;
    struct json_writer w;
    bool *is_saved; /* For each live filter. */
    size_t count;
    bool has_changed;
};

/* Gantry has no use for these. RocketMQ sets and tests whichever bits the file names. */
static void write_new_bloom(const char *group, struct json_writer *w)
{
    uint32_t hash = crc32_masked(slice_of_text(group));
    json_begin_object(w);
    json_field_i64(w, "bitNum", BLOOM_BITS);
    json_key(w, "bitPos");
    json_begin_array(w);
    for (int i = 0; i < BLOOM_POSITIONS; i++, hash /= BLOOM_BITS)
        json_write_i64(w, hash % BLOOM_BITS);
    json_end_array(w);
    json_end_object(w);
}

static void put_changed(struct rewrite *rewrite, struct filter filter)
{
    struct json_writer *w = &rewrite->w;
    json_key(w, filter.subscription.group);
    json_begin_object(w);
    json_key(w, "bloomFilterData");
    if (filter.bloom.size > 0)
        json_write_raw(w, filter.bloom);
    else
        write_new_bloom(filter.subscription.group, w);
    json_field_i64(w, "bornTime", filter.born_ms);
    json_field_i64(w, "clientVersion", filter.subscription.version);
    json_field_text(w, "consumerGroup", filter.subscription.group);
    json_field_bool(w, "dead", filter.dead_ms >= filter.born_ms);
    json_field_i64(w, "deadTime", filter.dead_ms);
    json_field_text(w, "expression", filter.subscription.expression);
    json_field_text(w, "expressionType", filter.subscription.type);
    json_field_text(w, "topic", rewrite->revision->topic);
    json_end_object(w);
    rewrite->count++;
    rewrite->has_changed = true;
}

static void put_unchanged(struct rewrite *rewrite, const char *group, struct slice json)
{
    json_field_raw(&rewrite->w, group, json);
    rewrite->count++;
}

static void put_newborn(struct rewrite *rewrite, const struct live_filter *live)
{
    put_changed(rewrite,
                (struct filter){.subscription = *live, .born_ms = rewrite->revision->wall_ms});
}

static void revise_used(struct rewrite *rewrite, struct filter filter, struct slice json,
                        const struct live_filter *live)
{
    if (strcmp(live->expression, filter.subscription.expression) != 0 ||
        strcmp(live->type, filter.subscription.type) != 0)
        put_newborn(rewrite, live);
    else if (filter.dead_ms != 0 || filter.subscription.version != live->version)
        put_changed(rewrite, (struct filter){*live, filter.born_ms, 0, filter.bloom});
    else
        put_unchanged(rewrite, live->group, json);
}

static void revise_unused(struct rewrite *rewrite, struct filter filter, struct slice json)
{
    const struct filter_revision *revision = rewrite->revision;
    if (filter.dead_ms < filter.born_ms) {
        filter.dead_ms = MAX(revision->wall_ms, filter.born_ms);
        put_changed(rewrite, filter);
    } else if (filter.dead_ms <= revision->wall_ms - revision->keep_dead_ms) {
        rewrite->has_changed = true;
    } else {
        put_unchanged(rewrite, filter.subscription.group, json);
    }
}

static int compare_to_group(const void *group, const void *live)
{
    return strcmp(group, ((const struct live_filter *)live)->group);
}

static void revise_saved(struct rewrite *rewrite, struct json_string key, struct slice json)
{
    const struct filter_revision *revision = rewrite->revision;
    AUTO_FREE char *group = json_string_copy(key);
    AUTO_FREE char *expression = json_string_copy(json_find_string(json, "expression"));
    AUTO_FREE char *type = json_string_copy(json_find_string(json, "expressionType"));
    struct filter filter = {
        .subscription = {NULL, group, expression, type, json_find_i64(json, "clientVersion", 0)},
        .born_ms = json_find_i64(json, "bornTime", 0),
        .dead_ms = json_find_i64(json, "deadTime", 0),
        .bloom = json_find_raw(json, "bloomFilterData")};
    const struct live_filter *live =
        revision->live_count == 0
            ? NULL
            : bsearch(group, revision->live, revision->live_count, sizeof *live, compare_to_group);
    if (live) {
        rewrite->is_saved[live - revision->live] = true;
        revise_used(rewrite, filter, json, live);
    } else {
        revise_unused(rewrite, filter, json);
    }
}

bool filter_entry_revise(const struct filter_revision *revision, struct buffer *out)
{
    AUTO_FREE bool *is_saved = memory_zeroed(revision->live_count + 1, sizeof *is_saved);
    struct rewrite rewrite = {revision, json_writer_over(out, JSON_COMPACT), is_saved, 0, false};
    out->size = 0;
    json_begin_object(&rewrite.w);
    json_key(&rewrite.w, "groupFilterData");
    json_begin_object(&rewrite.w);

    struct json_reader r = json_find(revision->saved, "groupFilterData");
    json_enter_object(&r);
    for (struct json_string key; json_next_field(&r, &key);)
        revise_saved(&rewrite, key, json_skip(&r));
    for (size_t i = 0; i < revision->live_count; i++)
        if (!is_saved[i])
            put_newborn(&rewrite, &revision->live[i]);

    json_end_object(&rewrite.w);
    json_field_text(&rewrite.w, "topic", revision->topic);
    json_end_object(&rewrite.w);
    if (rewrite.count > 0)
        return rewrite.has_changed;
    out->size = 0;
    return revision->saved.size > 0;
}
