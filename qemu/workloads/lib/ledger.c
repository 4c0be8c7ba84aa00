// SPDX-License-Identifier: GPL-2.0
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "ledger.h"
#include "stamp.h"
#include "step.h"

#define LEDGER_MAGIC 0x4c444752

struct ledger *ledger_open(const char *path)
{
	int fd = open(path, O_RDWR | O_CREAT, 0600);
	struct ledger *ledger;

	if (fd < 0 || ftruncate(fd, sizeof(*ledger)))
		step_broken("cannot make the ledger %s: %m", path);
	ledger = mmap(NULL, sizeof(*ledger), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (ledger == MAP_FAILED)
		step_broken("cannot map the ledger %s: %m", path);
	close(fd);
	ledger->magic = LEDGER_MAGIC;
	return ledger;
}

struct ledger *ledger_receive(int fd)
{
	struct ledger *ledger = alloc_pages(sizeof(*ledger));
	size_t have = 0;

	while (have < sizeof(*ledger)) {
		ssize_t got = read(fd, (char *)ledger + have, sizeof(*ledger) - have);

		if (got <= 0)
			step_broken("the ledger ends after %zu of %zu bytes", have, sizeof(*ledger));
		have += got;
	}
	if (ledger->magic != LEDGER_MAGIC)
		step_broken("the input is not a ledger");
	close(fd);
	return ledger;
}

void ledger_close(struct ledger *ledger)
{
	munmap(ledger, sizeof(*ledger));
}

uint32_t ledger_issue(struct ledger *ledger, struct extent extent, void *buf)
{
	uint32_t write = ++ledger->writes;

	for (uint32_t i = 0; i < extent.sectors; i++) {
		uint32_t sector = extent.start + i;

		ledger->sector[sector].issued = write;
		stamp_fill((char *)buf + i * SECTOR_BYTES, SECTOR_BYTES,
			   (uint64_t)write << 32 | sector);
	}
	return write;
}

void ledger_acknowledge(struct ledger *ledger, struct extent extent, uint32_t write)
{
	for (uint32_t i = 0; i < extent.sectors; i++)
		ledger->sector[extent.start + i].acknowledged = write;
}

/* Is each word from the last write that was acknowledged, or from a later one? */
static bool is_torn(const struct ledger *ledger, uint32_t sector, const char *data)
{
	for (size_t at = 0; at < SECTOR_BYTES; at += sizeof(uint64_t)) {
		uint64_t write = ledger->sector[sector].acknowledged;

		while (stamp_key(data + at) != (write ? stamp_word(write << 32 | sector, at) : 0))
			if (++write > ledger->sector[sector].issued)
				return false;
	}
	return true;
}

static void check_sector(const struct ledger *ledger, uint32_t sector, const char *data,
			 const char *place)
{
	static const char zeros[SECTOR_BYTES];
	uint32_t acknowledged = ledger->sector[sector].acknowledged;
	uint64_t key = stamp_key(data);
	uint32_t write = key >> 32;

	if (write ? !stamp_matches(data, SECTOR_BYTES, key) : memcmp(data, zeros, SECTOR_BYTES) != 0) {
		if (ledger->is_file && is_torn(ledger, sector, data))
			return;
		step_bad_data("sector %u of the %s is damaged", sector, place);
	}
	if (write && (uint32_t)key != sector)
		step_bad_data("sector %u of the %s holds the data of sector %u",
			      sector, place, (uint32_t)key);
	if (write < acknowledged)
		step_bad_data("acknowledged write %u is lost: sector %u of the %s holds write %u",
			      acknowledged, sector, place, write);
	if (write > ledger->sector[sector].issued)
		step_bad_data("sector %u of the %s holds write %u, which was never sent there",
			      sector, place, write);
}

void ledger_check(const struct ledger *ledger, struct extent extent, const void *buf,
		  const char *place)
{
	for (uint32_t i = 0; i < extent.sectors; i++)
		check_sector(ledger, extent.start + i, (const char *)buf + i * SECTOR_BYTES, place);
}

unsigned int ledger_acknowledged_sectors(const struct ledger *ledger)
{
	unsigned int count = 0;

	for (unsigned int sector = 0; sector < LEDGER_SECTORS; sector++)
		count += ledger->sector[sector].acknowledged != 0;
	return count;
}
