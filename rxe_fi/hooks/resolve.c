// SPDX-License-Identifier: GPL-2.0
/*
 * Addresses and routes that the RDMA CM has resolved. It asks a RoCE driver for neither, so the
 * hook is a probe on the tracepoint that comes just before the ULP's event handler.
 */
#include <linux/tracepoint.h>
#include <net/ipv6.h>
#include <rdma/ib_addr.h>
#include <rdma/rdma_cm.h>

#include "hooks/hooks.h"
#include "rules/match.h"

#ifdef CONFIG_TRACEPOINTS

#define CM_TRACEPOINT "cm_event_handler"

/* Its first member is the struct rdma_cm_id. */
struct rdma_id_private;

static void on_cm_event(void *unused, const struct rdma_id_private *private,
			const struct rdma_cm_event *seen)
{
	const struct rdma_cm_id *id = (const void *)private;
	struct sockaddr_in *to = (struct sockaddr_in *)&id->route.addr.dst_addr;
	struct rdma_cm_event *cm_event = (struct rdma_cm_event *)seen;
	bool is_route = seen->event == RDMA_CM_EVENT_ROUTE_RESOLVED;
	struct rxe_fi_resolution resolution = {
		.error_event = is_route ? RXE_FI_ROUTE_ERROR : RXE_FI_ADDR_ERROR,
	};
	struct rxe_fi_owner owner;
	struct rxe_fi_event event = {
		.point = RXE_FI_AT_RESOLVE,
		.owner = &owner,
		.op = RXE_FI_NO_OP,
		.resolution = &resolution,
	};

	if (!rxe_fi_active() || !(is_route || seen->event == RDMA_CM_EVENT_ADDR_RESOLVED) ||
	    !id->device || id->device->ops.driver_id != RDMA_DRIVER_RXE)
		return;
	event.dev = to_fi_dev(id->device);
	rxe_fi_owner_of_handler(&owner, id->event_handler);
	owner.role = RXE_FI_CLIENT;
	/* IPv6 has its port in the same place. */
	if (!rdma_ip2gid((struct sockaddr *)to, (union ib_gid *)&owner.peer))
		owner.service = ntohs(to->sin_port);
	if (rxe_fi_offer(&event)) {
		cm_event->event = is_route ? RDMA_CM_EVENT_ROUTE_ERROR : RDMA_CM_EVENT_ADDR_ERROR;
		cm_event->status = resolution.err;
	}
}

static void attach_to_cm(struct tracepoint *tracepoint, void *unused)
{
	if (!strcmp(tracepoint->name, CM_TRACEPOINT) &&
	    tracepoint_probe_register(tracepoint, on_cm_event, NULL))
		pr_warn("cannot watch the RDMA CM, so fail_resolve will match nothing\n");
}

static void detach_from_cm(struct tracepoint *tracepoint, void *unused)
{
	if (!strcmp(tracepoint->name, CM_TRACEPOINT))
		tracepoint_probe_unregister(tracepoint, on_cm_event, NULL);
}

/* The kernel also calls this for the modules that are there when we come or go. */
static int on_traced_module(struct notifier_block *block, unsigned long state, void *data)
{
	const struct module *module = ((struct tp_module *)data)->mod;

	for (unsigned int i = 0; i < module->num_tracepoints; i++) {
		struct tracepoint *tracepoint = tracepoint_ptr_deref(&module->tracepoints_ptrs[i]);

		if (state == MODULE_STATE_COMING)
			attach_to_cm(tracepoint, NULL);
		else
			detach_from_cm(tracepoint, NULL);
	}
	return NOTIFY_OK;
}

static struct notifier_block traced_module_notifier = {
	.notifier_call = on_traced_module,
};

int rxe_fi_resolve_init(void)
{
	int err = register_tracepoint_module_notifier(&traced_module_notifier);

	if (!err)
		for_each_kernel_tracepoint(attach_to_cm, NULL);
	return err;
}

void rxe_fi_resolve_exit(void)
{
	for_each_kernel_tracepoint(detach_from_cm, NULL);
	unregister_tracepoint_module_notifier(&traced_module_notifier);
	tracepoint_synchronize_unregister();
}

#else

int rxe_fi_resolve_init(void)
{
	return 0;
}

void rxe_fi_resolve_exit(void)
{
}

#endif
