#include "brokerd/clients/notice.h"

#include "brokerd/net/reactor.h"

struct notice {
    struct task task;
    enum notice_kind kind;
    uint64_t connection_id;
    uint8_t encoding;
    char *group;
};

static void deliver(struct task *task)
{
    AUTO_FREE struct notice *notice = (struct notice *)task;
    AUTO_FREE char *group = notice->group;
    struct connection *connection = reactor_find_connection(task->reactor, notice->connection_id);
    if (!connection)
        return;
    if (notice->kind == NOTICE_EXPIRY) {
        AUTO_FREE char *reason =
            text_format("it has sent no heartbeat for group %s in time", group);
        connection_close(connection, reason);
        return;
    }
    struct frame_writer w =
        frame_begin(connection_output(connection),
                    &(struct frame_head){.encoding = notice->encoding,
                                         .code = REQUEST_NOTIFY_CONSUMER_IDS_CHANGED,
                                         .language = LANGUAGE_JAVA,
                                         .version = REMOTING_VERSION,
                                         .flag = FRAME_FLAG_ONE_WAY});
    frame_add_text(&w, "consumerGroup", group);
    frame_end(&w);
}

void notice_post(const struct member *member, const char *group, enum notice_kind kind)
{
    struct notice *notice = NEW(struct notice);
    *notice = (struct notice){.task.finish = deliver,
                              .kind = kind,
                              .connection_id = member->line.connection_id,
                              .encoding = member->line.encoding,
                              .group = text_copy(group)};
    reactor_post(member->line.reactor, &notice->task);
}
