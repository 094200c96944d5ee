#include "common/record/name.h"

#include "common/record/record.h"

static bool is_topic_character(uint8_t c)
{
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '_' ||
           c == '-' || c == '%' || c == '|';
}

static bool is_named_after_group(struct slice topic)
{
    return slice_starts_with(topic, SLICE(RETRY_PREFIX)) ||
           slice_starts_with(topic, SLICE(DEAD_LETTER_PREFIX));
}

bool topic_name_is_valid(struct slice name)
{
    if (name.size == 0 || name.size > RECORD_TOPIC_MAX)
        return false;
    for (size_t i = 0; i < name.size; i++)
        if (!is_topic_character(name.data[i]))
            return is_named_after_group(name) && group_name_is_valid(name) &&
                   !slice_contains(name, '/');
    return true;
}

bool topic_name_is_portable(struct slice name)
{
    return name.size <= TOPIC_NAME_MAX && topic_name_is_valid(name);
}

bool topic_name_may_be_given(struct slice name)
{
    return is_named_after_group(name) ? topic_name_is_valid(name) : topic_name_is_portable(name);
}

bool group_name_is_valid(struct slice name)
{
    for (size_t i = 0; i < name.size; i++)
        if (name.data[i] < ' ' || name.data[i] == 0x7F)
            return false;
    return name.size > 0 && name.size <= GROUP_NAME_MAX;
}

/* Only a topic that is named after a group can hold an @. A retry topic's reader is that group. */
struct slice name_split_topic(struct slice *topic_at_group)
{
    struct slice both = *topic_at_group;
    if (!is_named_after_group(both) || !slice_contains(both, '@'))
        return slice_split(topic_at_group, '@');
    struct slice names = slice_from(both, slice_index_of(slice_from(both, 1), '%') + 2);
    size_t half = names.size / 2;
    bool is_own = names.data[half] == '@' &&
                  slice_equals(slice_part(names, 0, half), slice_from(names, half + 1));
    size_t at = is_own ? both.size - half - 1 : both.size - 1;
    while (both.data[at] != '@')
        at--;
    *topic_at_group = slice_from(both, at + 1);
    return slice_part(both, 0, at);
}

struct slice name_pop_retries(struct slice group, struct slice topic, enum retry_form form,
                              uint8_t space[UINT8_MAX])
{
    struct writer w = writer_over(space, UINT8_MAX);
    bool has_topic = form != RETRY_OF_PULLS;
    if (SLICE(RETRY_PREFIX).size + group.size + (has_topic ? 1 + topic.size : 0) > UINT8_MAX)
        return SLICE("");
    write_slice(&w, SLICE(RETRY_PREFIX));
    write_slice(&w, group);
    if (has_topic) {
        write_u8(&w, form == RETRY_V2 ? '+' : '_');
        write_slice(&w, topic);
    }
    return writer_slice(&w);
}

struct slice name_before_retries(struct slice topic, struct slice group)
{
    size_t at = SLICE(RETRY_PREFIX).size + group.size;
    bool is_retry = topic.size > at + 1 && slice_starts_with(topic, SLICE(RETRY_PREFIX)) &&
                    slice_starts_with(slice_from(topic, at - group.size), group) &&
                    (topic.data[at] == '_' || topic.data[at] == '+');
    return is_retry ? slice_from(topic, at + 1) : topic;
}

enum retry_form name_retry_form(struct slice topic)
{
    if (!slice_starts_with(topic, SLICE(RETRY_PREFIX)))
        return RETRY_NONE;
    return slice_contains(topic, '+') ? RETRY_V2 : RETRY_V1;
}
