/* rpcs: the SDKs' calls, for tests. All that these return lives as long as the test.
 *
 * A request that is made here can be changed before it is given to rpc_start. */
#pragma once

#include "tests/harness/channel.h"

#define MQ_NEW(name) ARENA_NEW(test_arena(), name)

/* `code` is a name in the schema, such as OK. */
#define ASSERT_STATUS(status, expected)                                                            \
    do {                                                                                           \
        const Mq__Status *status_ = (status);                                                      \
        if (status_->code != MQ__CODE__##expected)                                                 \
            cr_assert_fail("code %d (%s), not %s", status_->code, mq_text(status_->message),       \
                           #expected);                                                             \
    } while (0)

/* Borrows the text. */
ProtobufCBinaryData mq_bytes(const char *text);
const char *mq_text(ProtobufCBinaryData bytes);
Mq__Resource *mq_resource(const char *name);
Mq__Duration *mq_duration(int64_t ms);
/* Of type NORMAL, with a new id. */
Mq__Message *mq_message(const char *topic, const char *body);
void mq_add_property(Mq__Message *message, const char *key, const char *value);
/* For up to 32 messages, which are hidden for a minute. */
Mq__ReceiveMessageRequest *mq_receive(const char *group, const char *topic, int64_t hold_ms);
Mq__AckMessageRequest *mq_ack(const char *group, Mq__Message *const *messages, size_t count);
/* A producer's if there is no group, and else a simple consumer's. */
Mq__TelemetryCommand *mq_settings(const char *group, const char *topic);

/* The one answer of a call that must end well. */
void *rpc_answer(struct rpc *rpc, const ProtobufCMessageDescriptor *type);
#define RPC_ANSWER(rpc, name) rpc_answer(rpc, &name##__descriptor)
/* The status of its first answer. */
const Mq__Status *rpc_status(struct rpc *rpc);

struct received {
    const Mq__Status *status;
    Mq__Message *all[32];
    size_t count;
};

/* All that a ReceiveMessage gives. */
const struct received *rpc_received(struct rpc *rpc);

const Mq__QueryRouteResponse *grpc_route(struct channel *channel, const char *topic);
struct rpc *grpc_start_send(struct channel *channel, Mq__Message **messages, size_t count);
const Mq__SendMessageResponse *grpc_try_send(struct channel *channel, Mq__Message *message);
/* Must be stored. */
const Mq__SendResultEntry *grpc_send(struct channel *channel, Mq__Message *message);
const struct received *grpc_receive(struct channel *channel,
                                    const Mq__ReceiveMessageRequest *request);
/* Asks until there is a message. There must be no second one with it. */
Mq__Message *grpc_receive_one(struct channel *channel, const Mq__ReceiveMessageRequest *request);
/* Makes a receive, and cancels it once an answer with that text lies unread in the socket. */
void grpc_cancel_too_late(struct channel *channel, const Mq__ReceiveMessageRequest *request,
                          const char *text);
const Mq__Status *grpc_ack(struct channel *channel, const char *group, Mq__Message *message);
/* The message gets the new handle. */
const Mq__Status *grpc_change(struct channel *channel, const char *group, Mq__Message *message,
                              int64_t invisible_ms);
const Mq__Status *grpc_forward(struct channel *channel, const char *group, Mq__Message *message);
const Mq__Status *grpc_decide(struct channel *channel, const char *topic,
                              const Mq__SendResultEntry *sent, bool commits);
const Mq__RecallMessageResponse *grpc_recall(struct channel *channel, const char *topic,
                                             ProtobufCBinaryData handle);
/* Heartbeat or NotifyClientTermination. `group` may be NULL. */
const Mq__Status *grpc_tell(struct channel *channel, const char *method, const char *group);
/* Opens Telemetry with those settings, which must be taken. */
struct rpc *grpc_introduce(struct channel *channel, const Mq__TelemetryCommand *settings);
