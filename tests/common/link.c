#include "common/link/link.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/resource.h>

#include "common/file/fd.h"
#include "common/thread/thread.h"
#include "tests/common/checks.h"
#include "tests/support/random.h"
#include "tests/support/scratch.h"

static struct link *near;
static struct link *far;
static struct parcel parcel;
static struct error err;

static void connect_pair(void)
{
    const char *address = scratch_path("%s/link", scratch_folder());
    AUTO_CLOSE int listener = -1;
    MUST(link_listen(address, &listener, &err));
    MUST(link_connect(address, &near, &err));
    MUST(link_accept(listener, &far, &err));
}

static void close_pair(void)
{
    parcel_free(&parcel);
    link_close(near);
    link_close(far);
}

TestSuite(link, .init = connect_pair, .fini = close_pair);

static bool greet_peer_of_version(uint32_t version)
{
    Pb__Process peer = PB__PROCESS__INIT, self = PB__PROCESS__INIT;
    peer.name = "storaged";
    self.name = "brokerd";
    Pb__Hello hello = PB__HELLO__INIT;
    hello.link_version = version;
    hello.process = &peer;
    MUST(link_send(far, &CONTROL(HELLO, hello, &hello), NULL, 0, &err));
    return link_greet(near, &self, &err);
}

static void send_descriptors(const int *fds, size_t count)
{
    Pb__Done done = PB__DONE__INIT;
    MUST(link_send(near, &CONTROL(DONE, done, &done), fds, count, &err));
}

Test(link, a_greeting_names_the_peer)
{
    MUST(greet_peer_of_version(LINK_VERSION));
    cr_assert_str_eq(link_peer(near)->name, "storaged");
}

Test(link, a_peer_of_another_version_is_refused_with_a_remedy)
{
    cr_assert_not(greet_peer_of_version(99));
    expect_error(&err, ERROR_UNSUPPORTED, "speaks link version 99");
    expect_mention(err.remedy, "one release");
}

Test(link, descriptors_arrive_with_their_own_message_and_close_with_it)
{
    int ends[2], fds[LINK_FDS_MAX];
    cr_assert_eq(pipe2(ends, O_NONBLOCK), 0);
    for (size_t i = 0; i < LINK_FDS_MAX; i++)
        fds[i] = ends[1];
    send_descriptors(NULL, 0);
    send_descriptors(fds, LINK_FDS_MAX);
    close(ends[1]);

    MUST(link_receive(far, &parcel, &err));
    cr_assert_eq(parcel.fd_count, 0);
    MUST(link_receive(far, &parcel, &err));
    cr_assert_eq(parcel.fd_count, LINK_FDS_MAX);
    cr_assert_eq(fcntl(parcel.fds[0], F_GETFD), FD_CLOEXEC);
    char byte = 0;
    cr_assert_eq(write(parcel.fds[LINK_FDS_MAX - 1], "x", 1), 1);
    cr_assert_eq(read(ends[0], &byte, 1), 1);
    parcel_free(&parcel);
    cr_assert_eq(read(ends[0], &byte, 1), 0, "a writing end is still open");
    close(ends[0]);
}

Test(link, a_receiver_out_of_descriptors_still_gets_the_message)
{
    send_descriptors((int[]){STDERR_FILENO}, 1);
    struct rlimit limit;
    cr_assert_eq(getrlimit(RLIMIT_NOFILE, &limit), 0);
    cr_assert_eq(setrlimit(RLIMIT_NOFILE, &(struct rlimit){0, limit.rlim_max}), 0);
    bool received = link_receive(far, &parcel, &err);
    setrlimit(RLIMIT_NOFILE, &limit);
    MUST(received);
    cr_assert_eq(parcel.fd_count, 0);
    MUST(parcel_expect(&parcel, PB__CONTROL__BODY_DONE, &err));
}

static uint8_t large[3 * MIB];

static void *send_large(void *unused)
{
    Pb__CatalogEntry entry = PB__CATALOG_ENTRY__INIT;
    entry.json = (ProtobufCBinaryData){sizeof large, large};
    Pb__Catalog catalog = PB__CATALOG__INIT;
    catalog.n_entries = 1;
    catalog.entries = (Pb__CatalogEntry *[]){&entry};
    struct error failure;
    if (!link_send(near, &CONTROL(CATALOG, catalog, &catalog), (int[]){STDERR_FILENO}, 1, &failure))
        link_shut_down(near);
    return unused;
}

Test(link, large_messages_from_two_threads_arrive_whole)
{
    struct random random = random_seeded(1);
    random_fill(&random, large, sizeof large);
    pthread_t senders[] = {thread_start("one", send_large, NULL),
                           thread_start("two", send_large, NULL)};
    for (size_t i = 0; i < COUNT_OF(senders); i++) {
        MUST(link_receive(far, &parcel, &err));
        cr_assert_eq(parcel.fd_count, 1);
        ProtobufCBinaryData json = parcel.control->catalog->entries[0]->json;
        expect_bytes(slice_of(json.data, json.len), slice_of(large, sizeof large));
    }
    for (size_t i = 0; i < COUNT_OF(senders); i++)
        thread_join(senders[i]);
}

Test(link, a_failure_carries_its_message_errno_and_remedy)
{
    struct error failure;
    error_from_errno(&failure, ENOSPC, "write topics.json");
    error_remedy(&failure, "free some space");
    link_send_failure(near, 7, &failure);
    MUST(link_receive(far, &parcel, &err));
    cr_assert_eq(parcel.control->id, 7);
    cr_assert_not(parcel_expect(&parcel, PB__CONTROL__BODY_DONE, &err));
    expect_error(&err, ERROR_SYSTEM, failure.message);
    cr_assert_eq(err.system_errno, ENOSPC);
    cr_assert_str_eq(err.remedy, "free some space");
}

static void expect_refusal(struct slice bytes, enum error_code code, const char *part)
{
    cr_assert_eq(write(link_fd(near), bytes.data, bytes.size), (ssize_t)bytes.size);
    link_close(TAKE(near));
    cr_assert_not(link_receive(far, &parcel, &err));
    expect_error(&err, code, part);
}

Test(link, a_peer_that_dies_inside_a_message_shows_as_closed_both_ways)
{
    expect_refusal(SLICE("\0\0\0\x09\0\0\0\0half"), ERROR_CLOSED, "closed");
    Pb__Done done = PB__DONE__INIT;
    cr_assert_not(link_send(far, &CONTROL(DONE, done, &done), NULL, 0, &err));
    expect_error(&err, ERROR_CLOSED, "closed");
}

Test(link, an_absurd_size_is_refused)
{
    expect_refusal(SLICE("\xFF\xFF\xFF\xFF\0\0\0\0"), ERROR_MALFORMED, "claims 4294967295 bytes");
}

Test(link, a_message_that_does_not_parse_is_refused)
{
    expect_refusal(SLICE("\0\0\0\x02\0\0\0\0\xFF\xFF"), ERROR_MALFORMED, "does not parse");
}
