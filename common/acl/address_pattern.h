/* address_pattern: the addresses of an ACL's white lists (RemoteAddressStrategyFactory).
 *
 *     *    10.0.0.1    10.0.*.*    10.0.1-20.*    10.0.0.{1,2}    10.0.0.1,::1    10.0.0.0/8
 *
 * IPv6 takes the same forms. Host names are never looked up. */
#pragma once

#include "common/net/address.h"

/* Bounds for each of an address's four or eight numbers. */
struct address_range {
    size_t part_count; /* 0: every address of either family. */
    uint16_t low[8];
    uint16_t high[8];
};

/* A zeroed one matches nothing. */
struct address_pattern {
    VECTOR(struct address_range) ranges;
};

/* Adds to the pattern. Blank text adds nothing. */
MUST_USE bool address_pattern_add(struct address_pattern *pattern, struct slice text);
bool address_pattern_matches(const struct address_pattern *pattern, const struct host *host);
void address_pattern_free(struct address_pattern *pattern);

/* As slice_split at a comma, but not at one between braces. */
struct slice address_pattern_split(struct slice *rest);
