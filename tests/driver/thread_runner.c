/* thread_runner: runs Criterion tests under ThreadSanitizer, each in a forked process.
 *
 * Criterion's own runner cannot: its sandbox maps memory at addresses that the sanitizer reserves.
 * This file replaces that runner's main, and the calls by which a test reports to it. It takes
 * the same --filter and --tap, and runs one test at a time whatever --jobs says. */
#include <criterion/criterion.h>
#include <fnmatch.h>
#include <getopt.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    EXIT_SKIPPED = 77,
    TEST_SECONDS_MAX = 300
};

/* The linker's bounds for the sections that Test and TestSuite add to. */
extern struct criterion_test *__start_cr_tst[], *__stop_cr_tst[];
extern struct criterion_suite *__start_cr_sts[] __attribute__((weak));
extern struct criterion_suite *__stop_cr_sts[] __attribute__((weak));

static const struct criterion_test *running;
static _Atomic bool has_failed;

static const struct criterion_test_extra_data *running_suite(void)
{
    static const struct criterion_test_extra_data plain;
    for (struct criterion_suite **suite = __start_cr_sts; suite < __stop_cr_sts; suite++)
        if (*suite && strcmp((*suite)->name, running->category) == 0)
            return (*suite)->data;
    return &plain;
}

static void call_fixture(void (*fixture)(void))
{
    if (fixture)
        fixture();
}

void criterion_internal_test_setup(void)
{
    call_fixture(running_suite()->init);
    call_fixture(running->data->init);
}

void criterion_internal_test_main(void (*fn)(void))
{
    fn();
}

void criterion_internal_test_teardown(void)
{
    call_fixture(running->data->fini);
    call_fixture(running_suite()->fini);
}

void cri_asserts_passed_incr(void)
{
}

void criterion_send_assert(struct criterion_assert_stats *stats)
{
    if (stats->passed)
        return;
    has_failed = true;
    fprintf(stderr, "%s:%u: %s\n", stats->file, stats->line, stats->message);
}

void criterion_abort_test(void)
{
    exit(EXIT_FAILURE);
}

void criterion_skip_test(const char *format, ...)
{
    (void)format;
    exit(EXIT_SKIPPED);
}

/* The exit status of the test's process, or -1 if it did not exit. */
static int run(const struct criterion_test *test)
{
    fflush(NULL);
    pid_t child = fork();
    if (child == 0) {
        alarm(TEST_SECONDS_MAX);
        running = test;
        test->test();
        exit(has_failed ? EXIT_FAILURE : EXIT_SUCCESS);
    }
    int status = 0;
    if (child < 0 || waitpid(child, &status, 0) != child || !WIFEXITED(status))
        return -1;
    return WEXITSTATUS(status);
}

static bool run_matching(const char *filter, FILE *tap)
{
    bool all_passed = true;
    for (struct criterion_test **test = __start_cr_tst; test < __stop_cr_tst; test++) {
        if (!*test || fnmatch(filter, (*test)->data->identifier_, FNM_EXTMATCH) != 0)
            continue;
        int status = run(*test);
        bool passed = status == EXIT_SUCCESS || status == EXIT_SKIPPED;
        fprintf(tap, "%s - %s::%s%s\n", passed ? "ok" : "not ok", (*test)->category, (*test)->name,
                status == EXIT_SKIPPED ? " # SKIP at its own request" : "");
        all_passed = all_passed && passed;
    }
    return all_passed;
}

int main(int argc, char **argv)
{
    static const struct option options[] = {{"filter", required_argument, NULL, 'f'},
                                            {"tap", required_argument, NULL, 't'},
                                            {"jobs", required_argument, NULL, 'j'},
                                            {0}};
    const char *filter = "*";
    const char *tap_path = NULL;
    for (int option; (option = getopt_long(argc, argv, "", options, NULL)) != -1;) {
        if (option == '?')
            return EXIT_FAILURE;
        if (option == 'f')
            filter = optarg;
        if (option == 't')
            tap_path = optarg;
    }
    FILE *tap = tap_path ? fopen(tap_path, "we") : stdout;
    if (!tap) {
        perror(tap_path);
        return EXIT_FAILURE;
    }
    bool all_passed = run_matching(filter, tap);
    return fclose(tap) == 0 && all_passed ? EXIT_SUCCESS : EXIT_FAILURE;
}
