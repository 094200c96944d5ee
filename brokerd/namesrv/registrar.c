#include "brokerd/namesrv/registrar.h"

#include "brokerd/broker.h"
#include "common/hash/crc32.h"
#include "common/log/log.h"
#include "common/remoting/client.h"

enum {
    PERIOD_MS = 30000,
    RETRY_MS = 1000,
    TIMEOUT_MS = 3000,
    FAREWELL_TIMEOUT_MS = 1000,
};

struct registration {
    struct broker *broker;
    struct address address;
    struct client client;
    struct worker worker;
    atomic_bool has_failed;
};

static struct frame_writer begin_request(struct registration *registration, enum request_code code)
{
    const struct broker *broker = registration->broker;
    struct frame_writer w = client_begin(&registration->client, (int32_t)code);
    frame_add_text(&w, "brokerName", broker->settings->broker_name);
    frame_add_text(&w, "brokerAddr", broker->address.text);
    frame_add_text(&w, "clusterName", broker->settings->broker_cluster_name);
    frame_add_number(&w, "brokerId", broker->settings->broker_id);
    return w;
}

static bool register_once(struct registration *registration, struct error *err)
{
    struct broker *broker = registration->broker;
    AUTO_BUFFER struct buffer body = {0};
    struct json_writer json = json_writer_over(&body, JSON_COMPACT);
    json_begin_object(&json);
    json_field_raw(&json, "filterServerList", SLICE("[]"));
    json_key(&json, "topicConfigSerializeWrapper");
    json_begin_object(&json);
    catalog_write_table(&broker->catalog, PB__TABLE__TABLE_TOPICS, true, &json);
    json_end_object(&json);
    json_end_object(&json);
    if (body.size > FRAME_SIZE_MAX - 4 * KIB)
        return error_set(err, ERROR_INVALID, "the topics take %zu bytes, more than a frame holds",
                         body.size);
    if (registration->client.fd < 0 &&
        !client_connect(&registration->client, &registration->address, err))
        return false;

    struct frame_writer w = begin_request(registration, REQUEST_REGISTER_BROKER);
    frame_add_text(
        &w, "haServerAddr",
        ADDRESS_TEXT(broker->settings->broker_ip1, (uint32_t)broker->settings->listen_port + 1));
    frame_add_text(&w, "compressed", "false");
    frame_add_number(&w, "bodyCrc32", crc32_masked(buffer_slice(&body)));
    buffer_add(frame_begin_body(&w), buffer_slice(&body));
    return client_call_ok(&registration->client, &w, err);
}

static void unregister(struct registration *registration)
{
    struct error err;
    registration->client.stop_fd = -1;
    registration->client.timeout_ms = FAREWELL_TIMEOUT_MS;
    struct frame_writer w = begin_request(registration, REQUEST_UNREGISTER_BROKER);
    if (!client_call_ok(&registration->client, &w, &err))
        log_warn("cannot unregister: %s", err.message);
}

static void *run(void *argument)
{
    struct registration *registration = argument;
    struct client *client = &registration->client;
    for (int64_t nap_ms = -1; worker_nap(&registration->worker, nap_ms);) {
        struct error err;
        bool was_connected = client->fd >= 0;
        bool ok = register_once(registration, &err);
        if (ok && !was_connected)
            log_info("registered with the name server %s", client->peer.text);
        if (!ok && !was_connected && !atomic_exchange(&registration->has_failed, true))
            log_warn("cannot register with a name server, and will keep trying: %s", err.message);
        if (ok)
            registration->has_failed = false;
        else
            client_close(client);
        nap_ms = ok ? PERIOD_MS : RETRY_MS * !was_connected;
    }
    if (client->fd >= 0)
        unregister(registration);
    client_close(client);
    return NULL;
}

void registrar_start(struct registrar *registrar, struct broker *broker)
{
    struct address_list list = {0};
    if (!address_parse_list(slice_of_text(broker->settings->namesrv_addr), &list,
                            &(struct error){0}))
        UNREACHABLE();
    VECTOR_EACH(address, &list.addresses) {
        struct registration *registration = NEW(struct registration);
        *registration =
            (struct registration){.broker = broker, .address = *address, .client = CLIENT_NONE};
        registration->client.timeout_ms = TIMEOUT_MS;
        registration->client.stop_fd = broker->service->stop_fd;
        VECTOR_PUSH(&registrar->all, registration);
        worker_start(&registration->worker, "registrar", run, registration);
    }
    address_list_free(&list);
}

void registrar_interrupt(struct registrar *registrar)
{
    VECTOR_EACH(registration, &registrar->all)
        worker_interrupt(&(*registration)->worker);
}

void registrar_stop(struct registrar *registrar)
{
    VECTOR_EACH(registration, &registrar->all) {
        worker_stop(&(*registration)->worker);
        free(*registration);
    }
    VECTOR_FREE(&registrar->all);
}

void registrar_wake(struct registrar *registrar)
{
    VECTOR_EACH(registration, &registrar->all)
        worker_wake(&(*registration)->worker);
}

void registrar_describe_troubles(struct registrar *registrar, struct buffer *out)
{
    size_t failed = 0;
    VECTOR_EACH(registration, &registrar->all)
        failed += (*registration)->has_failed;
    if (failed > 0 && failed == registrar->all.count)
        buffer_add_text(out, "no name server can be reached, so clients cannot find this broker\n");
}
