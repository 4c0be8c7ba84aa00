/* SPDX-License-Identifier: GPL-2.0 */
/* The driver, and two rxe devices on the ends of a veth pair. */
#ifndef TOPOLOGY_H
#define TOPOLOGY_H

#include <stdbool.h>

#define CLIENT		"fi_client"
#define SERVER		"fi_server"
#define CLIENT_NETDEV	"fi_eth0"
#define SERVER_NETDEV	"fi_eth1"
#define CLIENT_VLAN	CLIENT_NETDEV ".5"
#define SERVER_VLAN	SERVER_NETDEV ".5"

/* From the range that RFC 2544 sets aside for tests. */
#define CLIENT_IPV4	"198.18.0.1"
#define SERVER_IPV4	"198.18.0.2"
#define CLIENT_VLAN_IP	"198.18.5.1"
#define SERVER_VLAN_IP	"198.18.5.2"
/* Only a link-local address leaves by its netdev when the same host owns it. */
#define CLIENT_IPV6	"fe80::f1:1"
#define SERVER_IPV6	"fe80::f1:2"

enum driver { NO_DRIVER, RXE_FI, STOCK_RXE };

/* Exits with kselftest's skip status if this machine cannot run the tests. */
void topology_create(enum driver driver);
/* Removes every rule, and brings back devices that a test removed or changed. */
void topology_reset(void);
void topology_destroy(void);

/* Swaps the loaded driver and makes the devices again. False if it cannot be loaded. */
bool use_driver(enum driver driver);
/* False if rxe_fi was loaded before the test began, and so is not ours to unload. */
bool driver_is_ours(void);
/* Whether rxe can take a device away from the processes that have it open. */
bool rxe_disassociates(void);
const char *load_command(enum driver driver);

/* These return 0 or an errno. */
int device_add(const char *name, const char *netdev);
int device_remove(const char *name);
int device_rename(const char *name, const char *new_name);
int device_move(const char *name, int netns_fd);
/* Whether every network namespace sees every device. */
int devices_share(bool shared);

/* The kernel's index, which is new each time that a device is made; -1 if there is none. */
int device_index(const char *name);
void devices_recreate(void);
/* Makes the veth pair in the caller's network namespace. */
bool netdevs_create(void);

#endif
