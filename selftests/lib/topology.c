// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <infiniband/verbs.h>
#include <net/if.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "topology.h"
#include "tree.h"

#define EXIT_SKIP	4
#define CLIENT_MAC	"02:00:00:f1:00:01"
#define SERVER_MAC	"02:00:00:f1:00:02"
/* Long enough for the kernel to finish with the connections of the last test. */
#define AFTERMATH_MS	20

#define IPV4_END(netdev, own, peer, peer_mac)					\
	"link set " netdev " addrgenmode none\n"				\
	"link set " netdev " up\n"						\
	"address add " own "/32 dev " netdev "\n"				\
	"route add " peer "/32 dev " netdev "\n"				\
	"neighbour add " peer " lladdr " peer_mac " dev " netdev "\n"

#define IPV6_END(netdev, own, peer, peer_mac)					\
	"address add " own "/64 dev " netdev " nodad\n"				\
	"neighbour add " peer " lladdr " peer_mac " dev " netdev "\n"

static const char make_netdevs[] =
	"ip -batch - <<END\n"
	"link set lo up\n"
	"link add " CLIENT_NETDEV " address " CLIENT_MAC " type veth"
	" peer name " SERVER_NETDEV " address " SERVER_MAC "\n"
	"link add link " CLIENT_NETDEV " name " CLIENT_VLAN " type vlan id 5\n"
	"link add link " SERVER_NETDEV " name " SERVER_VLAN " type vlan id 5\n"
	IPV4_END(CLIENT_NETDEV, CLIENT_IPV4, SERVER_IPV4, SERVER_MAC)
	IPV4_END(SERVER_NETDEV, SERVER_IPV4, CLIENT_IPV4, CLIENT_MAC)
	IPV4_END(CLIENT_VLAN, CLIENT_VLAN_IP, SERVER_VLAN_IP, SERVER_MAC)
	IPV4_END(SERVER_VLAN, SERVER_VLAN_IP, CLIENT_VLAN_IP, CLIENT_MAC)
	IPV6_END(CLIENT_NETDEV, CLIENT_IPV6, SERVER_IPV6, SERVER_MAC)
	IPV6_END(SERVER_NETDEV, SERVER_IPV6, CLIENT_IPV6, CLIENT_MAC)
	"END\n";

static const char * const module_names[] = { [RXE_FI] = "rxe_fi", [STOCK_RXE] = "rdma_rxe" };

static bool ours;
static enum driver usual;
static int client_index = -1, server_index = -1;
static char finite_retries[16];

static _Noreturn void skip(const char *reason)
{
	printf("TAP version 13\n1..0 # SKIP %s\n", reason);
	exit(EXIT_SKIP);
}

static bool exists(const char *path)
{
	return !access(path, F_OK);
}

static enum driver loaded_driver(void)
{
	if (exists(TREE))
		return RXE_FI;
	return exists("/sys/module/rdma_rxe") ? STOCK_RXE : NO_DRIVER;
}

bool driver_is_ours(void)
{
	return ours;
}

bool rxe_disassociates(void)
{
	return !shell("grep -q ' rxe_disassociate_ucontext' /proc/kallsyms");
}

const char *load_command(enum driver driver)
{
	if (driver == RXE_FI && getenv("RXE_FI_MODULE"))
		return "modprobe -qa ib_uverbs udp_tunnel ip6_udp_tunnel; insmod \"$RXE_FI_MODULE\"";
	return text("modprobe %s", module_names[driver]);
}

/* A reset that the last test left may still have the name, or be about to take it again. */
static bool add_anew(const char *name, const char *netdev)
{
	if (!device_add(name, netdev))
		return true;
	device_remove(name);
	return false;
}

void devices_recreate(void)
{
	device_remove(CLIENT);
	device_remove(SERVER);
	wait_until(add_anew(CLIENT, CLIENT_NETDEV));
	wait_until(add_anew(SERVER, SERVER_NETDEV));
	/* The GID tables are filled by a work item. */
	sleep_ms(AFTERMATH_MS);
	client_index = device_index(CLIENT);
	server_index = device_index(SERVER);
}

bool use_driver(enum driver driver)
{
	enum driver old = loaded_driver();

	if (old != driver && old != NO_DRIVER) {
		tree_clear();
		device_remove(CLIENT);
		device_remove(SERVER);
		wait_until(!syscall(SYS_delete_module, module_names[old], 0));
	}
	if (driver == NO_DRIVER)
		return true;
	if (old != driver && shell(load_command(driver)))
		return false;
	devices_recreate();
	return true;
}

/* Each end receives from an address that this host owns too. */
static void accept_own_addresses(const char *netdev)
{
	MUST(!file_write(text("/proc/sys/net/ipv4/conf/%s/accept_local", netdev), "1", 1));
	MUST(!file_write(text("/proc/sys/net/ipv4/conf/%s/rp_filter", netdev), "0", 1));
}

bool netdevs_create(void)
{
	if (shell(make_netdevs))
		return false;
	accept_own_addresses(CLIENT_NETDEV);
	accept_own_addresses(SERVER_NETDEV);
	accept_own_addresses(CLIENT_VLAN);
	accept_own_addresses(SERVER_VLAN);
	return true;
}

static void load_helpers(void)
{
	static const char * const helpers[] = { "configfs", "veth", "8021q", "rdma_ucm" };

	for (size_t i = 0; i < ARRAY_SIZE(helpers); i++)
		if (!exists(text("/sys/module/%s", helpers[i])))
			shell(text("modprobe -q %s", helpers[i]));
	mount("configfs", CONFIGFS, "configfs", 0, NULL);
}

static bool tree_is_in_use(void)
{
	return !shell("for port in " TREE "/*/; do test -d \"$port\"; done");
}

void topology_create(enum driver driver)
{
	if (geteuid())
		skip("must be run as root");
	load_helpers();
	usual = driver;
	ours = loaded_driver() == NO_DRIVER;
	if (!ours && loaded_driver() != driver)
		skip("the other rxe driver is loaded");
	if (!ours && driver == RXE_FI) {
		if (tree_is_in_use())
			skip("rxe_fi has ports, which the tests would remove");
		snprintf(finite_retries, sizeof(finite_retries), "%s",
			 tree_get(".", "finite_retries"));
	}
	if (ours && shell(load_command(driver)))
		skip("cannot load the driver; install it, or set RXE_FI_MODULE to its path");

	if (if_nametoindex(CLIENT_NETDEV))
		shell("ip link delete " CLIENT_NETDEV);
	if (!netdevs_create()) {
		topology_destroy();
		skip("cannot make the netdevs; iproute2, veth, 8021q and IPv6 are needed");
	}
	devices_recreate();
	/* Loads the providers once, for all the tests. */
	ibv_free_device_list(ibv_get_device_list(NULL));
}

void topology_reset(void)
{
	tree_clear();
	sleep_ms(AFTERMATH_MS);
	if (loaded_driver() != usual)
		MUST(use_driver(usual));
	if (device_index(CLIENT) != client_index || device_index(SERVER) != server_index)
		devices_recreate();
	if (loaded_driver() != RXE_FI)
		return;
	set(".", "finite_retries", "1");
	set(".", "strict", "0");
	set(".", "count_dma", "0");
	set(".", "lazy_icrc", "0");
}

void topology_destroy(void)
{
	tree_clear();
	device_remove(CLIENT);
	device_remove(SERVER);
	if (if_nametoindex(CLIENT_NETDEV))
		shell("ip link delete " CLIENT_NETDEV);
	if (ours)
		use_driver(NO_DRIVER);
	else if (finite_retries[0])
		set(".", "finite_retries", finite_retries);
}
