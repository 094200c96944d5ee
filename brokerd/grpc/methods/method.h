/* method: what the handlers of gRPC's calls are given, and what they have in common.
 *
 * Once its row's needs are met, a handler decodes its request and calls an operation, which answers
 * through the method's protocol. Like an operation it may be run again. Threads: one reactor's. */
#pragma once

#include "brokerd/access/access.h"
#include "brokerd/grpc/transport/session.h"
#include "brokerd/grpc/wire/messages.h"
#include "brokerd/ops/context.h"
#include "brokerd/stats/call_counts.h"

struct lease;
struct peers;

/* One for each network thread. */
struct grpc {
    struct sessions sessions;
    struct context *context;
    struct peers *peers;
    struct lease *leases; /* The one that is to be renewed next comes first. */
    struct call_counts calls;
    struct signer signer;
    struct incoming incoming; /* Scratch. */
};

struct grpc_call {
    struct stream *stream;
    struct caller caller;
    struct context *context;
    const struct settings *settings;
    struct arena *arena;
    struct principal principal;
    void *request; /* Of the method's type. */
};

/* A topic or group that a call needs a right to. */
struct call_need {
    enum need_kind kind;
    const char *path; /* Of fields with dots between, from the request to a Resource. */
    struct rule rule;
    bool is_optional; /* Without it the call concerns none. Otherwise the empty name is judged. */
};

enum {
    CALL_NEEDS_MAX = 3
};

#define CALL_NEED(kind, path, ...)                                                                 \
    {                                                                                              \
        NEED_##kind, path, {.actions = __VA_ARGS__}, false                                         \
    }
#define CALL_NEED_IF_NAMED(kind, path, ...)                                                        \
    {                                                                                              \
        NEED_##kind, path, {.actions = __VA_ARGS__}, true                                          \
    }
#define READER_NEEDS(topic)                                                                        \
    CALL_NEED(TOPIC, topic, ACTION_SUB), CALL_NEED(GROUP, "group", ACTION_SUB)

struct method {
    struct stream_kind kind;
    const char *name;
    const ProtobufCMessageDescriptor *request;
    struct call_need needs[CALL_NEEDS_MAX];
    /* May be NULL. If true, it touches only the group's retry topic, which counts as the group. */
    bool (*needs_no_topic)(const void *request);
    void (*handle)(struct grpc_call *call);
};

enum {
    REQUEST_MAX = MIB, /* Of all but a send. */
    PARTS_MAX = 1024,  /* Messages in a send, or handles in an ack. */
};

/* Every kind's `run`. */
void method_run(struct stream *stream, struct slice request);
/* The `refuse` and `done` of a method whose answer is then only a status. */
void method_refuse(struct caller caller, enum refusal cause, const char *remark);
void method_done(struct caller caller);
void method_answer_status(struct stream *stream, Mq__Code code, const char *remark);
void method_answer_durability(struct stream *stream, enum durability durability);

#define METHOD_KIND(...)                                                                           \
    .request_max = REQUEST_MAX, .run = method_run,                                                 \
    .protocol = {STREAM_CALLS, .refuse = method_refuse, .done = method_done, __VA_ARGS__}

static inline struct grpc *grpc_of(const struct stream *stream)
{
    return (struct grpc *)stream->sessions;
}

/* Answers with that status, and returns false. */
bool call_refuse(const struct grpc_call *call, Mq__Code code, const char *format, ...)
    PRINTF_LIKE(3, 4);

/* If false, each of these has answered or parked the call. */
MUST_USE bool call_check_topic(const struct grpc_call *call, struct slice name);
MUST_USE bool call_check_group(const struct grpc_call *call, struct slice name);
/* Both names. */
MUST_USE bool call_check_reader(const struct grpc_call *call, struct slice topic,
                                struct slice group);
/* For what shows only once the handler has read something. */
MUST_USE bool call_check_need(const struct grpc_call *call, struct need need);

/* Whether ACL is on, and the call a client's. */
bool call_is_judged(const struct grpc_call *call);
/* Refuses it in the ACL's name. Returns false. */
bool call_deny(const struct grpc_call *call, const struct error *reason);
