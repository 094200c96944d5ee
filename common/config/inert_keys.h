/* inert_keys: the keys of RocketMQ 4.9.8 and 5.3.3 that have no effect on Gantry. Knowing them
 * tells a setting carried over from a typing slip. */
#pragma once

/* Separated by single spaces. */
extern const char INERT_KEYS[];
