/* registrar: keeps the broker registered with each name server in namesrvAddr.
 *
 * Each has a thread, so a dead one delays no other, and a lasting connection, because a name
 * server drops a broker whose connection closes. Threads: any. */
#pragma once

#include "common/bytes/buffer.h"
#include "common/memory/vector.h"

struct broker;
struct registration;

struct registrar {
    VECTOR(struct registration *) all;
};

void registrar_start(struct registrar *registrar, struct broker *broker);
/* Begins to unregister. */
void registrar_interrupt(struct registrar *registrar);
void registrar_stop(struct registrar *registrar);

/* The topics have changed. */
void registrar_wake(struct registrar *registrar);

/* Appends a line if no name server knows the broker. */
void registrar_describe_troubles(struct registrar *registrar, struct buffer *out);
