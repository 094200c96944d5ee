#include "storaged/control/control.h"

#include <errno.h>
#include <fcntl.h>

#include "common/service/agreement.h"
#include "common/thread/poller.h"
#include "storaged/control/admin/deliveries.h"
#include "storaged/control/admin/status.h"
#include "storaged/control/catalog_requests.h"
#include "storaged/control/control_worker.h"
#include "storaged/control/role_requests.h"
#include "storaged/store/recovery/cuts.h"

static bool send_ready(struct threads *threads, struct link *link, uint64_t id, struct error *err)
{
    struct store *store = threads->store;
    /* The large ones last: the cuts should reach brokerd before the log grows. */
    for (size_t i = CATALOG_COUNT; i-- > 0;)
        if (i != PB__TABLE__TABLE_SUBSCRIPTIONS &&
            !catalog_send_parts(&store->catalogs[i], link, err))
            return false;
    struct catalog_message clients;
    catalog_message_build(&clients, &store->catalogs[PB__TABLE__TABLE_SUBSCRIPTIONS], NULL);
    Pb__StoreReady ready = PB__STORE_READY__INIT;
    ready.log_file_size = store->log.file_size;
    ready.clients = &clients.message;
    AUTO_MEMBERSHIP struct membership_message membership;
    membership_message_build(&membership, store);
    ready.membership = &membership.message;
    Pb__Control control = CONTROL(STORE_READY, store_ready, &ready);
    control.id = id;
    bool ok = link_send(link, &control, &store->offsets.table.rows_fd, 1, err);
    catalog_message_free(&clients);
    return ok;
}

static bool send_log_file(struct commit_log *log, struct link *link, const Pb__Control *request,
                          struct error *err)
{
    AUTO_LOG_HANDLE struct log_handle file = LOG_HANDLE_NONE;
    uint64_t base = request->open_log_file->base_offset;
    if (!commit_log_seek(log, &file, base, O_RDONLY, err)) {
        if (base < log->min)
            err->system_errno = EIDRM;
        link_send_failure(link, request->id, err);
        return true;
    }
    fcntl(file.fd, F_SETFL, O_NOATIME); /* Only a speed-up, and only for the file's owner. */
    Pb__LogFile message = PB__LOG_FILE__INIT;
    message.base_offset = file.base;
    message.path = file.path;
    message.is_stand_in = file.is_stand_in;
    Pb__Control control = CONTROL(LOG_FILE, log_file, &message);
    control.id = request->id;
    return link_send(link, &control, &file.fd, 1, err);
}

struct session {
    struct threads *threads;
    struct link *link;
    struct parcel *kept;
    struct catalog_requests puts;
    struct control_worker control_worker;
    struct deliveries deliveries;
};

static bool keep_sockets(struct session *session, struct parcel *parcel, struct error *err)
{
    Pb__Control done = CONTROL(DONE, done, &(Pb__Done)PB__DONE__INIT);
    done.id = parcel->control->id;
    parcel_free(session->kept);
    *session->kept = *parcel;
    *parcel = (struct parcel){0};
    return link_send(session->link, &done, NULL, 0, err);
}

static bool send_sockets(const struct session *session, uint64_t id, struct error *err)
{
    const struct parcel *kept = session->kept;
    Pb__KeptSockets none = PB__KEPT_SOCKETS__INIT;
    Pb__Control answer =
        CONTROL(KEPT_SOCKETS, kept_sockets, kept->control ? kept->control->kept_sockets : &none);
    answer.id = id;
    return link_send(session->link, &answer, kept->fds, kept->fd_count, err);
}

static bool take_request(struct session *session, struct error *err)
{
    struct threads *threads = session->threads;
    struct link *link = session->link;
    AUTO_PARCEL struct parcel parcel = {0};
    if (!link_receive(link, &parcel, err))
        return false;
    switch (parcel.control->body_case) {
    case PB__CONTROL__BODY_CATALOG_PUT:
        catalog_requests_stage(&session->puts, &parcel);
        return true;
    case PB__CONTROL__BODY_OPEN_LOG_FILE:
        return send_log_file(&threads->store->log, link, parcel.control, err);
    case PB__CONTROL__BODY_STATUS_REQUEST:
        return status_send(threads, link, parcel.control->id, err);
    case PB__CONTROL__BODY_TAKE_DELIVERIES:
        return deliveries_send(&session->deliveries, threads->state, link, parcel.control, err);
    case PB__CONTROL__BODY_START_LOG_AT:
    case PB__CONTROL__BODY_SET_ROLE:
    case PB__CONTROL__BODY_SET_EPOCHS:
    case PB__CONTROL__BODY_SET_IDENTITY:
    case PB__CONTROL__BODY_CUT_LOG:
        return role_requests_take(threads, link, parcel.control, err);
    case PB__CONTROL__BODY_KEPT_SOCKETS:
        return keep_sockets(session, &parcel, err);
    case PB__CONTROL__BODY_LIST_SOCKETS:
        return send_sockets(session, parcel.control->id, err);
    default:
        if (control_worker_take(&session->control_worker, &parcel))
            return true;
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
    if (!agreement_offer(service, link, err) || !agreement_accept(service, link, err) ||
        !link_receive(link, &parcel, err) ||
        !parcel_expect(&parcel, PB__CONTROL__BODY_ATTACH_LANES, err))
        return false;
    agreement_log_waiting(service);
    loop->threads->retention.may_delete = true;
    bool ok = loop_attach(loop, link, &parcel, err) &&
              cuts_stage_loss(loop->threads->store, loop->shown_before, err);
    if (ok)
        role_requests_carry_on(loop->threads, role_in(parcel.control->attach_lanes->role));
    loop_go_on(loop);
    if (ok) {
        catalog_seed(loop->threads->store, parcel.control->attach_lanes->seeds);
        return send_ready(loop->threads, link, parcel.control->id, err);
    }
    link_send_failure(link, parcel.control->id, err);
    return false;
}

bool control_serve(const struct service *service, struct loop *loop, struct link *link,
                   struct parcel *kept, struct error *err)
{
    struct session session = {loop->threads, link, kept,
                              .puts = {.store = loop->threads->store,
                                       .link = link,
                                       .topic_ages = &loop->threads->retention.topic_ages},
                              .control_worker = control_worker_of(service, loop->threads, link)};
    bool ok = attach(service, loop, link, err);
    catalog_requests_answer(&session.puts); /* It saves a cut. */
    while (ok && !wait_readable(service->stop_fd, -1, 0)) {
        if (!wait_readable(link_fd(link), service->stop_fd, catalog_requests_fold(&session.puts)))
            continue;
        /* Changes that have queued up behind the last save share the next. */
        do
            ok = take_request(&session, err);
        while (ok && !catalog_requests_are_full(&session.puts) &&
               wait_readable(link_fd(link), service->stop_fd, 0));
        catalog_requests_answer(&session.puts);
    }
    control_worker_stop(&session.control_worker);
    deliveries_free(&session.deliveries);
    loop_detach(loop);
    return ok;
}
