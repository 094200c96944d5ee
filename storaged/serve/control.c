#include "storaged/serve/control.h"

#include <fcntl.h>

#include "common/thread/poller.h"
#include "storaged/serve/catalog_requests.h"

static bool send_ready(struct store *store, struct link *link, uint64_t id, struct error *err)
{
    struct catalog_message messages[CATALOG_COUNT];
    Pb__Catalog *catalogs[CATALOG_COUNT];
    for (size_t i = 0; i < CATALOG_COUNT; i++) {
        catalog_message_build(&messages[i], &store->catalogs[i], NULL);
        catalogs[i] = &messages[i].message;
    }
    Pb__StoreReady ready = PB__STORE_READY__INIT;
    ready.log_file_size = store->log.file_size;
    ready.catalogs = catalogs;
    ready.n_catalogs = CATALOG_COUNT;
    Pb__Control control = CONTROL(STORE_READY, store_ready, &ready);
    control.id = id;
    bool ok = link_send(link, &control, NULL, 0, err);
    for (size_t i = 0; i < CATALOG_COUNT; i++)
        catalog_message_free(&messages[i]);
    return ok;
}

static bool send_log_file(struct commit_log *log, struct link *link, const Pb__Control *request,
                          struct error *err)
{
    AUTO_LOG_HANDLE struct log_handle file = LOG_HANDLE_NONE;
    if (!commit_log_seek(log, &file, request->open_log_file->base_offset, O_RDONLY, err)) {
        link_send_failure(link, request->id, err);
        return true;
    }
    Pb__LogFile message = PB__LOG_FILE__INIT;
    message.base_offset = file.base;
    message.path = file.path;
    Pb__Control control = CONTROL(LOG_FILE, log_file, &message);
    control.id = request->id;
    return link_send(link, &control, &file.fd, 1, err);
}

static size_t count_queues(struct queue_table *queues)
{
    size_t count = 0;
    WITH_LOCK(&queues->mutex);
    VECTOR_EACH(queue, &queues->all)
        count += queue_length(*queue) > 0;
    return count;
}

static bool send_status(struct crew *crew, struct link *link, uint64_t id, struct error *err)
{
    struct store *store = crew->store;
    AUTO_BUFFER struct buffer refusal = {0};
    AUTO_BUFFER struct buffer troubles = {0};
    Pb__StoreStatus status = PB__STORE_STATUS__INIT;
    status.resume_offset = crew->keeper.resume_offset;
    status.index_offset = crew->indexer.offset;
    status.durable_offset = store->log.durable;
    status.write_offset = store->log.written;
    status.min_offset = store->log.min;
    crew_describe_refusal(crew, status.write_offset + (uint64_t)store->settings->max_message_size,
                          &refusal);
    crew_describe_troubles(crew, &troubles);
    status.refusal = (char *)buffer_text(&refusal);
    status.troubles = (char *)buffer_text(&troubles);
    status.queue_count = count_queues(&store->queues);
    status.queues_rebuilding = mender_count_holed(&store->queues);
    status.damaged_records = store->damaged_records;
    status.recovery_path = (char *)store->recovery_path;
    status.recovery_ms = (uint64_t)store->recovery_ms;
    status.store_path = (char *)store->root;
    return flusher_send_status(&crew->flusher, &status, link, id, err);
}

static bool take_request(struct crew *crew, struct link *link, struct catalog_requests *puts,
                         struct error *err)
{
    AUTO_PARCEL struct parcel parcel = {0};
    if (!link_receive(link, &parcel, err))
        return false;
    switch (parcel.control->body_case) {
    case PB__CONTROL__BODY_CATALOG_PUT:
        catalog_requests_stage(puts, &parcel);
        return true;
    case PB__CONTROL__BODY_OPEN_LOG_FILE:
        return send_log_file(&crew->store->log, link, parcel.control, err);
    case PB__CONTROL__BODY_STATUS_REQUEST:
        return send_status(crew, link, parcel.control->id, err);
    default:
        error_set(err, ERROR_UNSUPPORTED, "storaged does not know request %d",
                  parcel.control->body_case);
        link_send_failure(link, parcel.control->id, err);
        return true;
    }
}

static bool attach(const struct service *service, struct loop *loop, struct link *link,
                   struct error *err)
{
    AUTO_PARCEL struct parcel parcel = {0};
    if (!link_greet(link, &service->process, err) || !link_receive(link, &parcel, err) ||
        !parcel_expect(&parcel, PB__CONTROL__BODY_ATTACH_LANES, err))
        return false;
    if (loop_attach(loop, link, &parcel, err))
        return send_ready(loop->crew->store, link, parcel.control->id, err);
    link_send_failure(link, parcel.control->id, err);
    return false;
}

bool control_serve(const struct service *service, struct loop *loop, struct link *link,
                   struct error *err)
{
    struct catalog_requests puts = {.store = loop->crew->store, .link = link};
    bool ok = attach(service, loop, link, err);
    while (ok && wait_readable(link_fd(link), service->stop_fd, -1)) {
        /* Changes that have queued up behind the last save share the next. */
        do
            ok = take_request(loop->crew, link, &puts, err);
        while (ok && !catalog_requests_are_full(&puts) &&
               wait_readable(link_fd(link), service->stop_fd, 0));
        catalog_requests_answer(&puts);
    }
    loop_detach(loop);
    return ok;
}
