/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What each sector of a device may hold.
 *
 * Writes are numbered from 1, and a sector's stamp names the sector and the write. A sector
 * must hold the last write that was acknowledged, or a later one that returned an error.
 * Write 0 is the zeros that the device starts with.
 *
 * A file has no sectors, so there a write that returned an error may have stopped within one.
 */
#ifndef WORKLOAD_LEDGER_H
#define WORKLOAD_LEDGER_H

#include <stdint.h>

#define SECTOR_BYTES 512
#define LEDGER_SECTORS 768

struct extent {
	uint32_t start;
	uint32_t sectors;
};

struct ledger {
	uint32_t magic;
	uint32_t writes;
	uint32_t is_file;
	struct {
		uint32_t acknowledged;
		uint32_t issued;
	} sector[LEDGER_SECTORS];
};

/* Maps the ledger kept in the file @path, which is made if need be. */
struct ledger *ledger_open(const char *path);

/* Reads a copy of that file from @fd, and closes that. */
struct ledger *ledger_receive(int fd);

void ledger_close(struct ledger *ledger);

/* Stamps @buf for a new write to @extent, and returns the write's number. */
uint32_t ledger_issue(struct ledger *ledger, struct extent extent, void *buf);

void ledger_acknowledge(struct ledger *ledger, struct extent extent, uint32_t write);

/* Ends the step with a data error, which names @place, unless @extent may hold @buf. */
void ledger_check(const struct ledger *ledger, struct extent extent, const void *buf,
		  const char *place);

unsigned int ledger_acknowledged_sectors(const struct ledger *ledger);

#endif
