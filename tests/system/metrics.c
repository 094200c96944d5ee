/* /metrics and /healthz, as Prometheus and a load balancer see them. */
#include <signal.h>

#include "common/file/fd.h"
#include "common/net/listen.h"
#include "common/thread/thread.h"
#include "tests/harness/dead_letters.h"
#include "tests/harness/pops.h"
#include "tests/harness/rpcs.h"
#include "tests/harness/timers.h"
#include "tests/system/scraping.h"

static void make_traffic(struct rig *rig)
{
    send_numbered(&rig->client, "T", 0, 0, 5);
    heartbeat(&rig->client, "c1", "g", "T", "*", 1);
    ASSERT_CODE(ask(&rig->client, REQUEST_PULL_MESSAGE, "", PUSH_PULL, "g", "T", 2, 1),
                RESPONSE_SUCCESS);
    commit_offset(&rig->client, "g", "T", 0, 1);
    cr_assert_eq(stored_offset(&rig->client, "g", "T", 0), 1);
}

Test(metrics, pass_promtool_and_are_all_in_the_manual)
{
    struct rig *rig =
        rig_with_metrics("metricsLabel=zone:a\"b, rack : 7,zone:again,topic:x,9:y,bare\n");
    if (rig_shell(rig, "command -v promtool").status != 0)
        cr_skip_test("promtool is not on the PATH");
    start_serving(rig);
    make_traffic(rig);
    const char *page = strstr(get(rig, "/metrics"), "\r\n\r\n") + 4;
    ASSERT_CONTAINS(page, "\ngantry_healthy{cluster=\"DefaultCluster\",node_id=\"broker-a\","
                          "node_type=\"broker\",zone=\"a\\\"b\",rack=\"7\"} 1\n");
    ASSERT_CONTAINS(rig_log(rig), "ignoring \"topic:x\"; that name is taken");
    scratch_write(scratch_path("%s/page", rig->folder), slice_of_text(page));
    cr_assert_str_empty(rig_do(rig, "promtool check metrics <page"));
    cr_assert_str_empty(rig_do(rig, "awk '$2 == \"TYPE\" {print $3}' page | while read -r name; do "
                                    "grep -qw $name " SOURCE_DIR
                                    "/docs/metrics.md || echo $name; done"));
}

Test(metrics, count_grpc_calls_by_method_and_status)
{
    struct rig *rig = rig_with_metrics("");
    start_serving(rig);
    struct channel *channel = channel_open(&rig->launch.grpc);
    grpc_introduce(channel, mq_settings(NULL, "T"));
    grpc_send(channel, mq_message("T", "one"));
    grpc_send(channel, mq_message("T", "two"));
    grpc_try_send(channel, mq_message("no name", "three"));
    rpc_await(rpc_start(channel, "PullMessage", mq_resource("T")));
    struct rpc *held = rpc_start(channel, "ReceiveMessage", mq_receive("g", "Empty", 50000));
    channel_sync(channel);
    rpc_cancel(held);
    CHANNEL_AWAIT(channel, strstr(get(rig, "/metrics"),
                                  "method=\"ReceiveMessage\",status=\"GRPC_CANCELLED\"} 1\n"));
    const char *page = get(rig, "/metrics");
    ASSERT_CONTAINS(page, "method=\"SendMessage\",status=\"OK\"} 2\n");
    ASSERT_CONTAINS(page, "method=\"SendMessage\",status=\"ILLEGAL_TOPIC\"} 1\n");
    ASSERT_CONTAINS(page, "method=\"other\",status=\"GRPC_UNIMPLEMENTED\"} 1\n");
    cr_assert_eq(value_of(page, "rocketmq_producer_connections", "protocol_type=\"grpc\""), 1);
}

Test(metrics, of_a_deleted_topic_or_group_go_at_once_and_begin_again_from_zero)
{
    struct rig *rig = rig_with_metrics("");
    struct client *client = &rig->client;
    start_serving(rig);
    make_traffic(rig);
    ASSERT_CONTAINS(get(rig, "/metrics"), "consumer_group=\"g\"");
    ASSERT_CODE(ask(client, REQUEST_DELETE_SUBSCRIPTIONGROUP, NULL, "groupName=g"),
                RESPONSE_SUCCESS);
    cr_assert_eq(value_of(get(rig, "/metrics"), "rocketmq_messages_out_total", "\"g\""), -1);
    cr_assert_eq(value_of(get(rig, "/metrics"), "rocketmq_consumer_lag_messages", "\"g\""), -1);
    cr_assert_eq(value_of(get(rig, "/metrics"), "rocketmq_messages_in_total", "topic=\"T\""), 5);

    ASSERT_CODE(ask(client, REQUEST_DELETE_TOPIC_IN_BROKER, NULL, "topic=T"), RESPONSE_SUCCESS);
    commit_offset(client, "TOOLS_CONSUMER", "T", 0, 0);
    cr_assert_eq(value_of(get(rig, "/metrics"), "rocketmq_messages_in_total", "topic=\"T\""), -1);
    cr_assert_eq(value_of(get(rig, "/metrics"), "rocketmq_consumer_lag_messages", "\"T\""), -1);
    send_numbered(client, "T", 0, 0, 2);
    cr_assert_eq(value_of(get(rig, "/metrics"), "rocketmq_messages_in_total", "topic=\"T\""), 2);
    rig_stop(rig);
}

Test(metrics, show_an_outage_and_the_restart_that_ends_it)
{
    struct rig *rig = rig_with_metrics("");
    start_serving(rig);
    pid_t storaged = rig_signal(rig, "storaged", SIGSTOP);
    const char *answer = get(rig, "/healthz");
    ASSERT_CONTAINS(answer, " 503 ");
    ASSERT_CONTAINS(answer, "storaged is not answering");
    cr_assert_eq(value_of(get(rig, "/metrics"), "gantry_healthy", ""), 0);

    kill(storaged, SIGKILL);
    AWAIT(strstr(get(rig, "/healthz"), "200 OK"));
    cr_assert_eq(value_of(get(rig, "/metrics"), "gantry_process_restarts_total", "storaged"), 1);
}

Test(metrics, a_busy_port_is_a_problem_until_it_is_free)
{
    struct rig *rig = rig_with_metrics("");
    int squatter = -1;
    MUST(listen_on(METRICS_HOST, rig->launch.broker.port, &squatter, err));
    rig_start(rig);
    send_text(&rig->client, "T", 0, "still works");
    AWAIT(strstr(text_of(rig_status(rig)), "cannot serve metrics: listen on " METRICS_HOST));

    close_fd(&squatter);
    AWAIT(json_find_bool(rig_status(rig), "healthy", false));
    ASSERT_CONTAINS(get(rig, "/healthz"), "\r\n\r\nok\n");
    rig_stop(rig);
}

Test(metrics, idle_and_wrong_clients_keep_nobody_out)
{
    struct rig *rig = rig_with_metrics("");
    start_serving(rig);
    ASSERT_CONTAINS(get(rig, "/nothing"), " 404 ");
    ASSERT_CONTAINS(read_all(visit(rig, "nonsense\r\n\r\n")), " 400 ");
    struct client *first = visit(rig, "GET /met");
    for (int i = 0; i < 14; i++)
        visit(rig, "");
    ASSERT_CONTAINS(get(rig, "/healthz"), "HTTP");
    cr_assert_not(wait_readable(first->fd, -1, 0), "the 16th has closed the oldest");
    visit(rig, "");
    visit(rig, "");
    cr_assert(wait_readable(first->fd, -1, PATIENCE_MS), "the 17th has not");
    for (int i = 0; i < 40; i++)
        visit(rig, i % 2 ? "" : "GET /healthz HTTP/1.1\r\n\r\n");
    ASSERT_CONTAINS(get(rig, "/metrics"), "gantry_healthy");
    cr_assert_str_empty(read_all(first));
    rig_stop(rig);
    cr_assert_not(strstr(rig_log(rig), "Sanitizer"));
}

Test(metrics, count_what_was_sent_pulled_and_is_left)
{
    struct rig *rig = rig_with_metrics(SYNC_FLUSH);
    start_serving(rig);
    make_traffic(rig);
    const char *page = get(rig, "/metrics");
    const char *pulls = "consumer_group=\"g\",is_system=\"false\",topic=\"T\"";
    int64_t bytes = rig_store_number(rig, "writeOffset");
    cr_assert_eq(value_of(page, "rocketmq_messages_in_total", "topic=\"T\""), 5);
    cr_assert_eq(value_of(page, "rocketmq_throughput_in_total", "topic=\"T\""), bytes);
    cr_assert_eq(value_of(page, "rocketmq_messages_out_total", pulls), 3);
    cr_assert_eq(value_of(page, "rocketmq_consumer_lag_messages", pulls), 4);
    cr_assert_geq(value_of(page, "rocketmq_consumer_lag_latency", pulls), 0);
    cr_assert_eq(value_of(page, "rocketmq_consumer_connections", "version=\"v5_5_1\""), 1);
    cr_assert_eq(value_of(page, "rocketmq_storage_flush_behind_bytes", ""), 0);
    cr_assert_eq(value_of(page, "rocketmq_message_size_bucket", "+Inf"), 5);
    cr_assert_eq(value_of(page, "gantry_send_duration_seconds_count", ""), 5);
    cr_assert_geq(value_of(page, "gantry_flush_duration_seconds_count", ""), 5);
    cr_assert_eq(value_of(page, "gantry_requests_total", "\"HEART_BEAT\""), 1);

    struct slice traffic = json_find_raw(rig_status(rig), "traffic");
    cr_assert_eq(json_find_i64(traffic, "messagesIn", 0), 5);
    cr_assert_eq(json_find_i64(traffic, "bytesIn", 0), bytes);
    cr_assert_eq(json_find_i64(traffic, "messagesOut", 0), 3);
    cr_assert_eq(json_find_i64(traffic, "consumerLag", 0), 4);
    cr_assert_eq(json_find_i64(json_find_raw(traffic, "sendTime"), "count", 0), 5);
}

Test(metrics, and_the_log_show_a_slave_that_has_stalled)
{
    struct rig *master = rig_with_metrics("");
    start_serving(master);
    struct rig *slave =
        rig_with_metrics(scratch_path("brokerRole=SLAVE\nbrokerId=1\nhaMasterAddress=127.0.0.1:%u",
                                      master->launch.broker.port + 1));
    start_serving(slave);
    send_text(&master->client, "T", 0, "copied");
    AWAIT(value_of(get(master, "/metrics"), "gantry_slave_lag_bytes", "") == 0);
    cr_assert_eq(value_of(get(master, "/metrics"), "gantry_slaves", ""), 1);
    cr_assert_eq(value_of(get(slave, "/metrics"), "gantry_following_master", ""), 1);

    kill(slave->launch.pid, SIGSTOP); /* Or its watchdog would end the stall. */
    pid_t stalled = rig_signal(slave, "brokerd", SIGSTOP);
    const char *stat_path = scratch_path("/proc/%d/stat", stalled);
    AWAIT(thread_state(stat_path) == 'T');
    send_text(&master->client, "T", 0, "not yet");
    AWAIT(strstr(rig_log(master), "behind: check its disk and the network"));
    cr_assert_gt(value_of(get(master, "/metrics"), "gantry_slave_lag_bytes", ""), 0);
    kill(stalled, SIGCONT);
    AWAIT(strstr(rig_log(master), ", has caught up"));
}

Test(metrics, count_hidden_messages_as_lag_in_flight)
{
    struct rig *rig = rig_with_metrics("");
    start_serving(rig);
    send_numbered(&rig->client, "T", 0, 0, 7);
    struct pops pops = pop(&rig->client, "g", "T", "maxMsgNums=3");
    ASSERT_CODE(ack(&rig->client, pops.all[1]), RESPONSE_SUCCESS);
    const char *page = get(rig, "/metrics");
    cr_assert_eq(value_of(page, "rocketmq_consumer_lag_messages", "\"g\""), 6);
    cr_assert_eq(value_of(page, "rocketmq_consumer_inflight_messages", "\"g\""), 2);
    cr_assert_eq(value_of(page, "rocketmq_consumer_ready_messages", "\"g\""), 4);
}

Test(metrics, count_the_dead_letters_of_both_protocols_under_their_topic)
{
    struct rig *rig = rig_with_metrics("");
    start_serving(rig);
    uint64_t offset = send_text(&rig->client, "T", 0, "bad");
    send_back(&rig->client, "pulls", offset, 1);
    send_back(&rig->client, "pulls", offset, -1);
    struct channel *channel = channel_open(&rig->launch.grpc);
    ASSERT_STATUS(
        grpc_forward(channel, "pops", grpc_receive_one(channel, mq_receive("pops", "T", 1000))),
        OK);
    const char *page = get(rig, "/metrics");
    for (const char *const *group = (const char *[]){"pulls", "pops", NULL}; *group; group++)
        cr_assert_eq(
            value_of(page, "rocketmq_send_to_dlq_messages_total",
                     scratch_path("consumer_group=\"%s\",is_system=\"false\",topic=\"T\"", *group)),
            1, "%s", *group);
}

Test(metrics, counters_are_there_before_anything_is_counted)
{
    struct rig *rig = rig_with_metrics("");
    start_serving(rig);
    rig_do(rig, "gantry topic create -c broker.conf Idle && gantry group create -c broker.conf g");
    commit_offset(&rig->client, "g", "Idle", 0, 0);
    cr_assert_eq(stored_offset(&rig->client, "g", "Idle", 0), 0);
    const char *pair = "consumer_group=\"g\",is_system=\"false\",topic=\"Idle\"";
    const char *const zeros[][2] = {
        {"rocketmq_messages_in_total", "topic=\"Idle\""},
        {"rocketmq_throughput_in_total", "topic=\"Idle\""},
        {"rocketmq_messages_out_total", pair},
        {"rocketmq_throughput_out_total", pair},
        {"rocketmq_send_to_dlq_messages_total", pair},
        {"gantry_send_back_messages_total", pair},
        {"gantry_requests_total", "\"PULL_MESSAGE\""},
        {"gantry_responses_total", "response_code=\"14\""},
        {"gantry_grpc_calls_total", "method=\"SendMessage\",status=\"INTERNAL_SERVER_ERROR\""},
    };
    const char *page = get(rig, "/metrics");
    for (size_t i = 0; i < COUNT_OF(zeros); i++)
        cr_assert_eq(value_of(page, zeros[i][0], zeros[i][1]), 0, "%s", zeros[i][0]);

    send_text(&rig->client, "Idle", 0, "first");
    page = get(rig, "/metrics");
    cr_assert_eq(value_of(page, "rocketmq_messages_in_total", "topic=\"Idle\""), 1);
    scratch_write(scratch_path("%s/page", rig->folder), slice_of_text(page));
    cr_assert_str_empty(rig_do(rig, "grep -o '.*} ' page | sort | uniq -d"));
}

Test(metrics, count_a_delayed_or_timer_message_into_its_topic_once_it_is_due)
{
    struct clock_skew *clock = movable_clock();
    struct rig *rig = rig_with_metrics("messageDelayLevel=1h");
    struct client *client = &rig->client;
    const char *topic = "topic=\"T\"";
    start_serving(rig);
    ASSERT_CODE(try_send(client, "T", 0, "delayed", "DELAY=1"), RESPONSE_SUCCESS);
    send_timer(client, "T", "timed", HOUR_MS);
    ASSERT_CODE(recall(client, "T", send_timer(client, "T", "recalled", HOUR_MS)),
                RESPONSE_SUCCESS);
    cr_assert_eq(value_of(get(rig, "/metrics"), "rocketmq_messages_in_total", topic), 0);
    cr_assert_eq(value_of(get(rig, "/metrics"), "rocketmq_timing_messages", topic), 2);

    clock->passed_ms = 2 * HOUR_MS;
    await_timers_left(rig, 0);
    AWAIT(max_offset(client, "T", 0) == 2);
    AWAIT(value_of(get(rig, "/metrics"), "rocketmq_messages_in_total", topic) == 2);
    heartbeat(client, "c1", "g", "T", "*", 1);
    const struct frame *pulled = ask(client, REQUEST_PULL_MESSAGE, "", PUSH_PULL, "g", "T", 0, 1);
    cr_assert_eq(value_of(get(rig, "/metrics"), "rocketmq_throughput_in_total", topic),
                 pulled->body.size);

    rig_signal(rig, "storaged", SIGKILL);
    AWAIT(rig_restarts(rig, "storaged") == 1);
    send_text(client, "T", 0, "plain");
    cr_assert_eq(value_of(get(rig, "/metrics"), "rocketmq_messages_in_total", topic), 3);
    rig_stop(rig);
}

Test(metrics, count_deliveries_to_more_topics_than_one_answer_holds)
{
    enum {
        TOPICS = 300
    };
    struct clock_skew *clock = movable_clock();
    struct rig *rig = rig_with_metrics(ASYNC_FLUSH "messageDelayLevel=1h");
    start_serving(rig);
    for (int i = 0; i < TOPICS; i++)
        ASSERT_CODE(try_send(&rig->client, scratch_path("T%d", i), 0, "x", "DELAY=1"),
                    RESPONSE_SUCCESS);
    clock->passed_ms = 2 * HOUR_MS;
    AWAIT(rig_store_number(rig, "delayedDelivered") == TOPICS);
    for (int i = 0; i < TOPICS; i += TOPICS - 1)
        AWAIT(value_of(get(rig, "/metrics"), "rocketmq_messages_in_total",
                       scratch_path("topic=\"T%d\"", i)) == 1);
    rig_stop(rig);
}
