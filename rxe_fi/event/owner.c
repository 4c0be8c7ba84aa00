// SPDX-License-Identifier: GPL-2.0
/* Which ULP an object or a connection belongs to. */
#include <net/ipv6.h>

#include "event/event.h"

const struct rxe_fi_owner rxe_fi_nobody = { .role = RXE_FI_NONE, .service = RXE_FI_NONE };

static const struct {
	const char *name;
	const char *modules[3];
	u16 services[2];
} ulps[] = {
	{ "rtrs", { "rtrs_core", "rtrs_client", "rtrs_server" } },
	{ "rds", { "rds_rdma" }, { 18634, 16385 } },
	{ "nvme", { "nvme_rdma", "nvmet_rdma" }, { 4420 } },
	{ "srp", { "ib_srp", "ib_srpt" } },
	{ "iser", { "ib_iser", "ib_isert" }, { 3260 } },
	{ "nfs", { "rpcrdma" }, { 20049 } },
	{ "smb", { "cifs", "ksmbd" }, { 445, 5445 } },
	{ "9p", { "9pnet_rdma" }, { 5640 } },
};

/* Any other module is a ULP by its own name. */
const char *rxe_fi_ulp_of_module(const char *module)
{
	for (size_t i = 0; i < ARRAY_SIZE(ulps); i++)
		for (size_t j = 0; j < ARRAY_SIZE(ulps[i].modules); j++)
			if (ulps[i].modules[j] && !strcasecmp(ulps[i].modules[j], module))
				return ulps[i].name;
	return module;
}

/* A guess, for a request from another host that no QP has answered yet. */
const char *rxe_fi_ulp_of_service(int service)
{
	for (size_t i = 0; i < ARRAY_SIZE(ulps); i++)
		for (size_t j = 0; j < ARRAY_SIZE(ulps[i].services); j++)
			if (service && ulps[i].services[j] == service)
				return ulps[i].name;
	return "user";
}

/*
 * Without @res, the owner is a program. The name is copied, because the module that it points into
 * may be unloaded.
 */
void rxe_fi_owner_init(struct rxe_fi_owner *owner, const struct rdma_restrack_entry *res)
{
	const char *module = res ? res->kern_name : NULL;

	*owner = rxe_fi_nobody;
	strscpy(owner->ulp, module ? rxe_fi_ulp_of_module(module) : "user", sizeof(owner->ulp));
}

void rxe_fi_format_address(char *buf, size_t size, const struct in6_addr *addr)
{
	if (ipv6_addr_v4mapped(addr))
		snprintf(buf, size, "%pI4", &addr->s6_addr32[3]);
	else
		snprintf(buf, size, "%pI6c", addr);
}
