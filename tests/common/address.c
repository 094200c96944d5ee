#include "common/net/address.h"

#include "tests/common/checks.h"

static struct error err;

Test(address, names_and_both_ip_families_parse_and_print)
{
    const char *const cases[][2] = {{"127.0.0.1:9876", "127.0.0.1:9876"},
                                    {"name_srv-0.example:65535", "name_srv-0.example:65535"},
                                    {"[::1]:1", "[::1]:1"},
                                    {"::1:9876", "[::1]:9876"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct address address;
        MUST(address_parse(slice_of_text(cases[i][0]), &address, &err));
        expect_text(slice_of_text(ADDRESS_TEXT(address.host, address.port)), cases[i][1]);
    }
}

Test(address, a_bad_host_or_port_is_refused)
{
    const char *const cases[] = {"",        "host",  "host:",         ":9876",  "host:0",
                                 "h:65536", "a b:1", "127.0.0.256:1", "[::1:1", "http://h:1"};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct address address;
        cr_assert_not(address_parse(slice_of_text(cases[i]), &address, &err), "%s", cases[i]);
        expect_error(&err, ERROR_INVALID, "is not");
    }
}

Test(address, a_list_may_have_padding_and_empty_items)
{
    struct address_list list = {0};
    MUST(address_parse_list(SLICE(" a:1 ;; b:2;"), &list, &err));
    cr_assert_eq(list.addresses.count, 2);
    cr_assert_str_eq(list.addresses.items[1].host, "b");
    address_list_free(&list);
}

Test(address, an_ipv4_peer_of_a_dual_stack_socket_comes_out_as_ipv4)
{
    const char *const cases[][2] = {{"::ffff:127.0.0.1", "127.0.0.1:80"}, {"::1", "[::1]:80"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct host host;
        struct sockaddr_storage socket_address;
        cr_assert(host_from_ip(cases[i][0], 80, &host));
        host_to_sockaddr(&host, &socket_address);
        host = host_from_sockaddr(&socket_address);
        expect_text(slice_of_text(HOST_TEXT(&host)), cases[i][1]);
        cr_assert(host_is_loopback(&host) && !host_is_wildcard(&host));
    }
}
