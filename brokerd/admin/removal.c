/* removal: the admin requests that delete topics, groups and expired files. Each is logged. */
#include "brokerd/admin/handlers.h"
#include "brokerd/admin/inquiry.h"
#include "common/log/log.h"
#include "common/net/address.h"

static bool may_remove(struct errand *errand)
{
    return errand_is_complete(errand) &&
           (errand->settings->broker_role != ROLE_SLAVE ||
            errand_refuse(errand, RESPONSE_SYSTEM_ERROR, SLAVE_REFUSAL));
}

static bool remove_entry(struct errand *errand, Pb__Table table, const char *name)
{
    struct error err;
    return store_link_put(&errand->broker->store, table, name, SLICE(""), PUT_REPLACE, &err) ||
           errand_fail(errand, &err);
}

/* The entry goes first, so that sends stop. If the queues outlive it through a crash, the same
 * request removes them, which is why it does not ask whether the topic exists. */
void run_delete_topic(struct errand *errand)
{
    AUTO_FREE char *topic = slice_copy(request_topic(&errand->request, "topic"));
    if (!may_remove(errand))
        return;
    if (topic_is_protected(errand->settings, slice_of_text(topic))) {
        errand_refuse(errand, RESPONSE_SYSTEM_ERROR, OWN_TOPIC_REFUSAL,
                      SLICE_ARG(slice_of_text(topic)));
        return;
    }
    Pb__DropQueues drop = PB__DROP_QUEUES__INIT;
    drop.topic = topic;
    if (remove_entry(errand, PB__TABLE__TABLE_TOPICS, topic) &&
        instruct(errand, &CONTROL(DROP_QUEUES, drop_queues, &drop)))
        log_info("deleted topic %s for %s", topic, HOST_TEXT(&errand->peer));
}

void run_delete_group(struct errand *errand)
{
    AUTO_FREE char *group = slice_copy(request_group(&errand->request, "groupName"));
    bool drops_offsets = frame_is_true(&errand->frame, "removeOffset") ||
                         frame_is_true(&errand->frame, "cleanOffset");
    Pb__ChangeOffsets change = PB__CHANGE_OFFSETS__INIT;
    change.forget_group = group;
    if (may_remove(errand) && remove_entry(errand, PB__TABLE__TABLE_GROUPS, group) &&
        (!drops_offsets || instruct(errand, &CONTROL(CHANGE_OFFSETS, change_offsets, &change))))
        log_info("deleted group %s%s for %s", group, drops_offsets ? " and its offsets" : "",
                 HOST_TEXT(&errand->peer));
}

static void clean_up(struct errand *errand, Pb__CleanUp__Kind kind, const char *what)
{
    Pb__CleanUp request = PB__CLEAN_UP__INIT;
    request.kind = kind;
    log_info("deleting %s for %s", what, HOST_TEXT(&errand->peer));
    instruct(errand, &CONTROL(CLEAN_UP, clean_up, &request));
}

void run_delete_expired_log(struct errand *errand)
{
    clean_up(errand, PB__CLEAN_UP__KIND__EXPIRED_LOG, "expired log files");
}

void run_clean_expired_queues(struct errand *errand)
{
    clean_up(errand, PB__CLEAN_UP__KIND__EXPIRED_QUEUES, "expired queue files");
}

void run_clean_unused_topics(struct errand *errand)
{
    clean_up(errand, PB__CLEAN_UP__KIND__UNUSED_TOPICS, "the queues of unknown topics");
}
