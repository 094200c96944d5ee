#include "common/config/delay_levels.h"

static bool parse_delay(struct slice word, int64_t *out_ms)
{
    static const int64_t unit_ms[] = {
        ['s'] = 1000, ['m'] = 60000, ['h'] = 3600000, ['d'] = 86400000};
    uint8_t unit = word.size > 0 ? word.data[word.size - 1] : 0;
    int64_t count = 0;
    if (unit >= sizeof unit_ms / sizeof *unit_ms || !unit_ms[unit] ||
        !slice_to_i64(slice_part(word, 0, word.size - 1), &count) || count < 0 || count > INT32_MAX)
        return false;
    *out_ms = count * unit_ms[unit];
    return true;
}

bool normalize_delay_levels(struct slice text, struct buffer *out, struct error *err)
{
    for (int count = 0; text.size > 0;) {
        struct slice word = slice_trim(slice_split(&text, ' '));
        int64_t delay_ms = 0;
        if (word.size == 0)
            continue;
        if (!parse_delay(word, &delay_ms))
            return error_set(err, ERROR_INVALID, "expected delays such as 1s 5m 2h 1d");
        if (++count > DELAY_LEVELS_MAX)
            return error_set(err, ERROR_INVALID, "expected at most %d levels", DELAY_LEVELS_MAX);
        buffer_printf(out, "%s%.*s", count > 1 ? " " : "", SLICE_ARG(word));
    }
    return true;
}

int64_t settings_delay_level_count(const struct settings *settings)
{
    int64_t count = 0;
    for (struct slice rest = slice_of_text(settings->message_delay_level); rest.size > 0; count++)
        slice_split(&rest, ' ');
    return count;
}

int64_t settings_delay_ms(const struct settings *settings, int64_t level)
{
    int64_t delay_ms = 0;
    for (struct slice rest = slice_of_text(settings->message_delay_level);
         rest.size > 0 && level > 0; level--)
        if (!parse_delay(slice_split(&rest, ' '), &delay_ms))
            UNREACHABLE();
    return delay_ms;
}
