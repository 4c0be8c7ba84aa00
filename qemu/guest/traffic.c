// SPDX-License-Identifier: GPL-2.0
/* Whether a step's traffic went from one RDMA device to another, where the faults are. */
#include <glob.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "agent.h"

#define DEVICES		"/sys/class/infiniband/"
#define OUT_SEGS	11	/* its place in the line for TCP */
/* The RDMA core answers from its cache for 10 ms. */
#define COUNTERS_LAG_US	30000

struct traffic {
	long long segments, packets;
	size_t devices;		/* that have ever sent or received a packet */
	char looped[32];	/* one that has done both */
};

static struct traffic before;

static long long counter(const char *device, const char *name)
{
	char text[32];

	read_file(text, sizeof(text), "%s/ports/1/hw_counters/%s", device, name);
	return strtoll(text, NULL, 10);
}

static long long tcp_segments(void)
{
	char text[4096], *at;
	long long value = 0;

	read_file(text, sizeof(text), "/proc/net/snmp");
	at = strstr(text, "\nTcp: 1");
	if (at)
		at += strlen("\nTcp:");
	for (int i = 0; at && i < OUT_SEGS; i++)
		value = strtoll(at, &at, 10);
	return value;
}

static struct traffic measure(void)
{
	struct traffic now = { .segments = tcp_segments() };
	glob_t found = {};

	glob(DEVICES "*", 0, NULL, &found);
	for (size_t i = 0; i < found.gl_pathc; i++) {
		long long sent = counter(found.gl_pathv[i], "sent_pkts");
		long long received = counter(found.gl_pathv[i], "rcvd_pkts");

		now.packets += sent;
		now.devices += sent || received;
		if (sent && received)
			strncpy(now.looped, found.gl_pathv[i] + strlen(DEVICES),
				sizeof(now.looped) - 1);
	}
	globfree(&found);
	return now;
}

void traffic_mark(void)
{
	before = measure();
}

/* For a step that no fault has hit, in a guest that has both ends. */
void traffic_check(bool carries_data)
{
	struct traffic now = measure();

	if (now.devices == 1 && *now.looped)
		die("the workload is broken: both its ends are on %s", now.looped);
	if (!carries_data || now.packets != before.packets || now.segments == before.segments)
		return;
	usleep(COUNTERS_LAG_US);
	if (measure().packets == before.packets)
		die("the workload is broken: its run step used TCP, and no RDMA");
}
