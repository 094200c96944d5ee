/* status: Gantry's own request, behind `gantry status`. docs/commands.md describes the JSON. */
#include "brokerd/admin/handlers.h"
#include "brokerd/net/reactor.h"
#include "common/clock/clock.h"

enum {
    STORE_WAIT_MS = 1000
};

struct status {
    struct task task;
    struct caller caller;
    struct buffer json;
};

static void write_broker(struct broker *broker, struct json_writer *w)
{
    const struct settings *settings = broker->settings;
    struct address_text embedded =
        address_format(settings->broker_ip1, (uint32_t)settings->namesrv_listen_port);
    json_key(w, "broker");
    json_begin_object(w);
    json_field_text(w, "name", settings->broker_name);
    json_field_text(w, "cluster", settings->broker_cluster_name);
    json_field_i64(w, "id", settings->broker_id);
    json_field_text(w, "address", broker->address.text);
    json_field_text(w, "version", GANTRY_VERSION);
    json_field_text(w, "flushDiskType", flush_disk_type_name(settings->flush_disk_type));
    json_field_text(w, "nameServer",
                    !settings_embed_name_server(settings) ? settings->namesrv_addr : embedded.text);
    json_field_i64(w, "networkThreads", settings->network_threads);
    json_field_i64(w, "connections", broker->connection_count);
    json_field_i64(w, "topics", (int64_t)catalog_count(&broker->catalog, PB__TABLE__TABLE_TOPICS));
    json_field_i64(w, "groups", (int64_t)catalog_count(&broker->catalog, PB__TABLE__TABLE_GROUPS));
    json_end_object(w);
}

static void write_process(const char *name, const Pb__Process *process, struct json_writer *w)
{
    json_begin_object(w);
    json_field_text(w, "name", name);
    json_field_bool(w, "running", process);
    if (process) {
        json_field_i64(w, "pid", process->pid);
        json_field_text(w, "version", process->version);
        json_field_i64(w, "uptimeMs", clock_wall_ms() - process->started_ms);
        json_field_i64(w, "restarts", process->restarts);
        json_field_text(w, "lastExit", process->last_exit);
    }
    json_end_object(w);
}

static void write_store(const Pb__StoreStatus *store, struct json_writer *w)
{
    json_key(w, "store");
    if (!store) {
        json_write_null(w);
        return;
    }
    json_begin_object(w);
    json_field_text(w, "path", store->store_path);
    json_field_i64(w, "minOffset", (int64_t)store->min_offset);
    json_field_i64(w, "writeOffset", (int64_t)store->write_offset);
    json_field_i64(w, "durableOffset", (int64_t)store->durable_offset);
    json_field_i64(w, "resumeOffset", (int64_t)store->resume_offset);
    json_field_i64(w, "indexOffset", (int64_t)store->index_offset);
    json_field_text(w, "flushEngine", store->flush_engine);
    json_field_bool(w, "writable", !store->refusal[0]);
    json_field_text(w, "refusal", store->refusal);
    json_field_i64(w, "syncFailures", (int64_t)store->sync_failures);
    json_field_text(w, "lastSyncFailure", store->last_sync_failure);
    json_field_i64(w, "queues", (int64_t)store->queue_count);
    json_field_i64(w, "queuesRebuilding", (int64_t)store->queues_rebuilding);
    json_field_i64(w, "damagedRecords", (int64_t)store->damaged_records);
    json_field_text(w, "recoveryPath", store->recovery_path);
    json_field_i64(w, "recoveryMs", (int64_t)store->recovery_ms);
    json_end_object(w);
}

static void write_health(struct broker *broker, const Pb__StoreStatus *store,
                         const struct error *failure, struct json_writer *w)
{
    AUTO_BUFFER struct buffer problems = {0};
    if (!store)
        buffer_printf(&problems, "%s\n", failure->message);
    if (store && !store->flushd)
        buffer_add_text(&problems, "flushd is not running\n");
    if (store && store->refusal[0])
        buffer_printf(&problems, "sends are refused: %s\n", store->refusal);
    if (store)
        buffer_add_text(&problems, store->troubles);
    registrar_describe_troubles(&broker->registrar, &problems);

    json_field_bool(w, "healthy", problems.size == 0);
    json_key(w, "problems");
    json_begin_array(w);
    for (struct slice rest = buffer_slice(&problems); rest.size > 0;)
        json_write_slice(w, slice_split(&rest, '\n'));
    json_end_array(w);
}

static void gather(struct task *task)
{
    struct status *status = (struct status *)task;
    struct broker *broker = task->reactor->broker;
    Pb__StatusRequest request = PB__STATUS_REQUEST__INIT;
    AUTO_PARCEL struct parcel answer = {0};
    struct error failure;
    bool answered =
        store_link_call(&broker->store, &CONTROL(STATUS_REQUEST, status_request, &request),
                        PB__CONTROL__BODY_STORE_STATUS, STORE_WAIT_MS, &answer, &failure);
    const Pb__StoreStatus *store = answered ? answer.control->store_status : NULL;
    Pb__Process *storaged = store_link_peer(&broker->store);

    struct json_writer w = json_writer_over(&status->json, JSON_COMPACT);
    json_begin_object(&w);
    write_health(broker, store, &failure, &w);
    write_broker(broker, &w);
    json_key(&w, "processes");
    json_begin_array(&w);
    write_process("brokerd", &broker->service->process, &w);
    write_process("storaged", storaged, &w);
    write_process("flushd", store ? store->flushd : NULL, &w);
    json_end_array(&w);
    write_store(store, &w);
    json_end_object(&w);
    if (storaged)
        pb__process__free_unpacked(storaged, NULL);
}

enum {
    STATUS_COST = 4 * KIB
};

static void finish(struct task *task)
{
    AUTO_FREE struct status *status = (struct status *)task;
    task->reactor->asks.away--;
    respond_body(status->caller, buffer_slice(&status->json));
    connection_refund(status->caller.connection, STATUS_COST);
    caller_release(status->caller);
    buffer_free(&status->json);
}

void handle_status(struct request *request)
{
    if (!request_may_go_away(request))
        return;
    struct status *status = NEW(struct status);
    status->task = (struct task){.work = gather, .finish = finish, .reactor = request->reactor};
    status->caller = caller_hold(request->caller);
    connection_charge(request->caller.connection, STATUS_COST);
    request->reactor->asks.away++;
    helpers_run(&request->broker->status_helpers, &status->task);
}
