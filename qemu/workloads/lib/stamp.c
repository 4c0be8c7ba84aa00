// SPDX-License-Identifier: GPL-2.0
#include <string.h>

#include "stamp.h"

#define GOLDEN_RATIO 0x9e3779b97f4a7c15ULL

uint64_t next_random(uint64_t *state)
{
	uint64_t value;

	*state += GOLDEN_RATIO;
	value = (*state ^ (*state >> 32)) * GOLDEN_RATIO;
	value = (value ^ (value >> 29)) * GOLDEN_RATIO;
	return value ^ (value >> 32);
}

/* A stamp is key, key + stride, key + 2 * stride...: emulated instructions are dear. */
static uint64_t stride_of(uint64_t key)
{
	return next_random(&key) | 1;
}

void stamp_fill(void *buf, size_t len, uint64_t key)
{
	uint64_t stride = stride_of(key), word = key;
	char *at = buf;

	for (; len >= sizeof(word); len -= sizeof(word), at += sizeof(word), word += stride)
		memcpy(at, &word, sizeof(word));
	memcpy(at, &word, len);
}

uint64_t stamp_word(uint64_t key, size_t at)
{
	return key + at / sizeof(key) * stride_of(key);
}

bool stamp_matches(const void *buf, size_t len, uint64_t key)
{
	uint64_t stride = stride_of(key), word = key;
	const char *at = buf;

	for (; len >= sizeof(word); len -= sizeof(word), at += sizeof(word), word += stride)
		if (stamp_key(at) != word)
			return false;
	return memcmp(at, &word, len) == 0;
}

uint64_t stamp_key(const void *buf)
{
	uint64_t key;

	memcpy(&key, buf, sizeof(key));
	return key;
}
