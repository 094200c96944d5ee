/* settings: what broker.conf says, checked, with every default filled in.
 *
 * A field is its key in snake_case; docs/settings.md describes them. Text is never NULL, and every
 * value is within the range that its row in keys.c gives. */
#pragma once

#include "common/bytes/buffer.h"
#include "common/error/error.h"

enum flush_disk_type {
    FLUSH_ASYNC,
    FLUSH_SYNC
};

enum flush_engine {
    FLUSH_ENGINE_AUTO,
    FLUSH_ENGINE_IO_URING,
    FLUSH_ENGINE_THREADS
};

enum {
    DELAY_LEVELS_MAX = 256,
    FAST_PORT_DISTANCE = 2, /* Clients find the fast port at listenPort - 2. */
};

struct settings {
    /* Identity. */
    char *broker_cluster_name;
    char *broker_name;
    int64_t broker_id;
    char *broker_ip1;           /* An IP address or a host name, without brackets. */
    char *broker_ip1_interface; /* Not a key: where broker_ip1 was found; empty if it was set. */
    char *region_id;

    /* Network. */
    char *bind_address;
    int64_t listen_port;
    char *namesrv_addr; /* Empty: run the embedded name server. */
    int64_t namesrv_listen_port;
    int64_t network_threads;
    int64_t connection_memory_limit;
    int64_t server_channel_max_idle_time_seconds; /* 0: no limit. */
    int64_t channel_expired_timeout_ms;
    int64_t store_outage_timeout_ms;

    /* Topics, groups and requests. */
    int64_t broker_permission;
    bool auto_create_topic_enable;
    bool auto_create_subscription_group;
    int64_t default_topic_queue_nums;
    bool cluster_topic_enable;
    bool broker_topic_enable;
    bool trace_topic_enable;
    char *msg_trace_topic_name;
    bool trace_on;
    bool long_polling_enable;
    int64_t short_polling_time_mills;
    bool notify_consumer_ids_changed_enable;
    bool slave_read_enable;
    bool reject_transaction_message;
    int64_t max_message_size;
    char *message_delay_level;

    /* Store. The paths are absolute and do not end in a slash. */
    char *store_path_root_dir;
    char *store_path_commit_log; /* One folder or several, separated by commas. Never empty. */
    int64_t mapped_file_size_commit_log;
    int64_t mapped_file_size_consume_queue; /* A multiple of 20. */
    bool check_crc_on_recover;

    /* Flushing. */
    enum flush_disk_type flush_disk_type;
    enum flush_engine flush_engine;
    int64_t flush_interval_commit_log_ms;
    int64_t flush_interval_consume_queue_ms;
    int64_t flush_consumer_offset_interval_ms;
    int64_t sync_flush_timeout_ms;

    /* Pulls. */
    int64_t access_message_in_memory_max_ratio;
    int64_t max_transfer_bytes_on_message_in_memory;
    int64_t max_transfer_count_on_message_in_memory;
    int64_t max_transfer_bytes_on_message_in_disk;
    int64_t max_transfer_count_on_message_in_disk;

    /* Key index. */
    bool message_index_enable;
    bool message_index_safe;
    int64_t max_hash_slot_num;
    int64_t max_index_num;
    int64_t max_msgs_num_batch;
    int64_t default_query_max_num;
};

/* What the command line and the environment add to the file. A zeroed one adds nothing. */
struct settings_options {
    const char *namesrv_addr;         /* -n, which wins over the file. */
    const char *namesrv_addr_default; /* NAMESRV_ADDR, which the file wins over. */
    /* Gets each warning and note as one line that names the file and line. NULL: the log does. */
    void (*report)(void *context, bool is_warning, const char *line);
    void *report_context;
};

/* On failure these two leave nothing to free. `options` may be NULL. */

/* Without a `path`: the defaults, but listening on loopback only. */
MUST_USE bool settings_load(struct settings *settings, const char *path,
                            const struct settings_options *options, struct error *err);

/* As settings_load does for a file that holds `text`; `origin` names it in messages. */
MUST_USE bool settings_parse(struct settings *settings, struct slice text, const char *origin,
                             const struct settings_options *options, struct error *err);

void settings_free(struct settings *settings);

enum settings_selection {
    SETTINGS_ALL,       /* -p. Parsing it gives the same values, and no warning or note. */
    SETTINGS_IMPORTANT, /* -m. */
};

/* Appends `key=value` lines. */
void settings_print(const struct settings *settings, enum settings_selection selection,
                    struct buffer *out);

/* As broker.conf spells it. */
const char *flush_disk_type_name(enum flush_disk_type type);

/* These parse message_delay_level at each call. Levels count from 1; one past the last means the
 * last, as in RocketMQ, and one below 1 means no delay. */
int64_t settings_delay_level_count(const struct settings *settings);
int64_t settings_delay_ms(const struct settings *settings, int64_t level);
