/* peers: what the name servers do not tell about other masters: where they serve gRPC, and the
 * type of a topic that this broker lacks. Each is asked over remoting, when somebody needs to know.
 *
 * An answer that is in use is renewed every two seconds, and nobody waits for that. One that is
 * missing or old is worth waiting for, but never for over a second. Each question has a thread of a
 * pool, so a master that hangs delays none about another. Threads: any. */
#pragma once

#include "brokerd/access/security.h"
#include "brokerd/catalog/topic_route.h"
#include "common/thread/pool.h"

struct peer_question;

/* Fill the first two fields. */
struct peers {
    struct security *security;
    int stop_fd; /* Ends the questions in flight. */

    struct pool pool;
    pthread_mutex_t mutex;
    struct peer_question *by_key;
    struct peer_question *idle; /* The one that was used longest ago makes room. */
};

/* Zeroed for one that has never answered. */
struct peer {
    bool is_awaited;  /* Look again in a moment. */
    bool is_up;       /* It has answered the last time. The rest is from its last answer. */
    bool lacks_grpc;  /* As RocketMQ's broker does. */
    struct host grpc; /* Otherwise. */
    bool has_topic;
    enum message_type type;
};

void peers_open(struct peers *peers);
void peers_close(struct peers *peers);

/* These two are for a broker that has a master. Only the second tells of the topic. */
struct peer peers_find(struct peers *peers, const struct broker_route *broker);
struct peer peers_find_type(struct peers *peers, const struct broker_route *broker,
                            struct slice topic);
/* The latter may be another master's answer. This is always that one's. */
struct peer peers_find_topic(struct peers *peers, const struct broker_route *broker,
                             struct slice topic);
/* As it was last found, without asking. */
enum message_type peers_last_type(struct peers *peers, struct slice topic);
