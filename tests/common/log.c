#include <limits.h>

#include "common/file/fd.h"
#include "tests/common/checks.h"

static const char *logged(const char *message)
{
    static char line[2 * PIPE_BUF];
    int ends[2];
    cr_assert_eq(pipe(ends), 0);
    AUTO_CLOSE int reading = ends[0];
    AUTO_CLOSE int writing = ends[1];
    AUTO_CLOSE int original = dup(STDERR_FILENO);
    dup2(writing, STDERR_FILENO);
    log_warn("%s", message);
    dup2(original, STDERR_FILENO);
    ssize_t size = read(reading, line, sizeof line - 1);
    cr_assert_gt(size, 0);
    line[size] = '\0';
    return line;
}

Test(log, a_message_cannot_forge_a_second_line)
{
    expect_mention(logged("订单\nERROR \x1B[2J"), "Z WARN  gantry: 订单\\x0aERROR \\x1b[2J\n");
}

Test(log, a_long_line_is_cut_to_what_a_pipe_takes_whole)
{
    char message[2 * PIPE_BUF] = "";
    memset(message, '\n', sizeof message - 1);
    const char *line = logged(message);
    cr_assert_leq(strlen(line), PIPE_BUF);
    cr_assert_str_eq(strchr(line, '\n'), "\n");
}

Test(log, untrusted_bytes_become_printable_and_are_shortened)
{
    expect_text(slice_of_text(ESCAPED(SLICE("a\0\\\xFF"))), "a\\x00\\x5c\\xff");
    static const uint8_t zeros[1000];
    expect_mention(ESCAPED(slice_of(zeros, sizeof zeros)), "\\x00...");
}

Test(log, a_limit_passes_a_few_lines_in_each_window)
{
    struct log_limit limit = {0};
    int allowed = 0;
    for (int i = 0; i < 1000; i++)
        allowed += log_limit_allows(&limit);
    cr_assert(allowed > 0 && allowed < 100);
    limit.window_start_ms -= 10000;
    cr_assert(log_limit_allows(&limit));
}
