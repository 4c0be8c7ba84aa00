// SPDX-License-Identifier: GPL-2.0
/* Attaching to the kernel's tracepoints by name, since not all of them are exported. */
#include "check.h"

#include <linux/tracepoint.h>

static void look_up(struct tracepoint *tracepoint, void *probes)
{
	for (struct probe *probe = probes; probe->name; probe++)
		if (!strcmp(tracepoint->name, probe->name))
			probe->tracepoint = tracepoint;
}

void probes_detach(struct probe *probes)
{
	for (struct probe *probe = probes; probe->is_attached; probe++)
		tracepoint_probe_unregister(probe->tracepoint, probe->function, NULL);
	tracepoint_synchronize_unregister();
}

/* All of them or none. The last has no name. */
int probes_attach(struct probe *probes)
{
	for_each_kernel_tracepoint(look_up, probes);
	for (struct probe *probe = probes; probe->name; probe++) {
		int err = !probe->tracepoint ? -ENOENT :
			  tracepoint_probe_register(probe->tracepoint, probe->function, NULL);

		if (err) {
			probes_detach(probes);
			return err;
		}
		probe->is_attached = true;
	}
	return 0;
}
