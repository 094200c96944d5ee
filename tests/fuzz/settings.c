/* Accepted settings print as a file that means the same and draws no remark. That text is what
 * `gantry run -p` shows. */
#include "common/config/settings.h"

#include "tests/fuzz/fuzz.h"

static void count_report(void *count, bool is_warning, const char *line)
{
    (void)is_warning;
    ASSERT(!strchr(line, '\n'));
    ++*(size_t *)count;
}

static bool reprint(struct slice text, struct buffer *out, size_t *out_reports)
{
    struct settings settings;
    struct error err;
    struct settings_options options = {.report = count_report, .report_context = out_reports};
    *out_reports = 0;
    if (!settings_parse(&settings, text, "fuzz.conf", &options, &err)) {
        ASSERT(err.message[0]);
        return false;
    }
    settings_print(&settings, SETTINGS_ALL, out);
    settings_free(&settings);
    return true;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_BUFFER struct buffer first = {0};
    AUTO_BUFFER struct buffer second = {0};
    size_t reports = 0;
    if (!reprint(slice_of(data, size), &first, &reports))
        return 0;
    ASSERT(reprint(buffer_slice(&first), &second, &reports));
    ASSERT(reports == 0 && slice_equals(buffer_slice(&first), buffer_slice(&second)));
    return 0;
}
