/* SPDX-License-Identifier: GPL-2.0 */
/* Data that can be checked anywhere from one number, its key. */
#ifndef WORKLOAD_STAMP_H
#define WORKLOAD_STAMP_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Fills @buf, of any length and alignment. Every word depends on the key and on its place. */
void stamp_fill(void *buf, size_t len, uint64_t key);

/* The word that stamp_fill() puts at byte @at, a multiple of eight. */
uint64_t stamp_word(uint64_t key, size_t at);

bool stamp_matches(const void *buf, size_t len, uint64_t key);

/* The key that @buf claims to have been filled from. It must hold at least eight bytes. */
uint64_t stamp_key(const void *buf);

/* The next number of the sequence that @state, any value, starts. */
uint64_t next_random(uint64_t *state);

#endif
