/* lane: the three rings between one network thread of brokerd and storaged.
 *
 *   appends   finished records. storaged answers in place, by stamping the entry.
 *   queries   reads, and commits of consumer offsets.
 *   replies   answers to queries, and news that a watched queue has grown.
 *
 * brokerd makes the lanes once and presents them to every storaged. Each lane has a doorbell for
 * its network thread; one more wakes storaged. Each side rings after it publishes or consumes.
 * Query and reply entries are in query.h. */
#pragma once

#include <assert.h>

#include "common/record/record.h"
#include "common/ring/doorbell.h"
#include "common/ring/ring.h"

enum {
    LANES_MAX = 32
};

struct lane {
    struct ring appends;
    struct ring queries;
    struct ring replies;
    struct doorbell brokerd_bell;
};

struct lane_set {
    struct doorbell storaged_bell;
    size_t count;
    struct lane lanes[LANES_MAX];
};

enum {
    LANE_SET_FDS_MAX = 2 + 5 * LANES_MAX
};

/* `records_size_max` is the most that one append will hold. The append rings reclaim. */
MUST_USE bool lane_set_create(struct lane_set *set, size_t count, size_t records_size_max,
                              struct error *err);
/* Lists the descriptors for AttachLanes, and returns how many there are. */
size_t lane_set_descriptors(const struct lane_set *set, int out[LANE_SET_FDS_MAX]);
MUST_USE bool lane_set_attach(struct lane_set *set, size_t count, const int *fds, size_t fd_count,
                              struct error *err);
void lane_set_close(struct lane_set *set);

/* An append is this header, then `record_count` records for one queue, which land in one piece.
 *
 *   WAITING ──storaged──▶ STAMPED ──storaged──▶ APPENDED
 *      ├─────storaged──▶ REFUSED, TOO_LARGE
 *      └─────brokerd───▶ WITHDRAWN
 *
 * WAITING is left only by compare-and-swap, so an entry is never both stored and withdrawn.
 * storaged consumes an entry once its outcome is final: for APPENDED under SYNC_FLUSH, once it is
 * durable. Until then a new storaged compares STAMPED and APPENDED entries with the log, and puts
 * those it does not find there back to WAITING. brokerd reclaims an entry after answering it. */
enum append_state {
    APPEND_WAITING,
    APPEND_STAMPED,   /* It has its place, and may or may not be in the log yet. */
    APPEND_APPENDED,  /* In the log, though perhaps not durable. */
    APPEND_REFUSED,   /* The store takes no writes; the ring's note says why. */
    APPEND_TOO_LARGE, /* It does not fit in a log file. */
    APPEND_WITHDRAWN,
};

struct append_header {
    _Atomic uint32_t state; /* Stored with release, loaded with acquire: it guards the stamps. */
    uint32_t record_count;  /* brokerd's. */
    struct stamp stamp;     /* storaged's: that of the first record. */
};

static_assert(sizeof(struct append_header) == 32, "the layout is shared between releases");
