// SPDX-License-Identifier: GPL-2.0
/* The root directory and the directories of ports. */
#include <linux/slab.h>

#include "configfs/configfs.h"
#include "faults/kinds.h"
#include "hooks/hooks.h"

#define RXE_FI_ABI_VERSION 1

static unsigned int nr_ports;

static struct rxe_fi_port *to_port(struct config_item *item)
{
	return container_of(to_config_group(item), struct rxe_fi_port, group);
}

static const struct rxe_fi_attr port_device = {
	.name = "device",
	.type = RXE_FI_TEXT,
	.offset = offsetof(struct rxe_fi_port, device),
	.max = sizeof_field(struct rxe_fi_port, device) - 1,
};

static ssize_t port_device_show(struct config_item *item, char *page)
{
	guard(mutex)(&rxe_fi_lock);
	return rxe_fi_attr_show(&port_device, to_port(item), page);
}

static ssize_t port_device_store(struct config_item *item, const char *page, size_t len)
{
	struct rxe_fi_port *port = to_port(item);

	guard(mutex)(&rxe_fi_lock);
	if (port->nr_enabled) {
		pr_warn("%s: device cannot change while a rule of the port is enabled\n",
			port->path);
		return -EBUSY;
	}
	return rxe_fi_attr_store(&port_device, port, port->path, page, len) ?: len;
}

CONFIGFS_ATTR(port_, device);

static struct configfs_attribute *port_attrs[] = {
	&port_attr_device,
	NULL
};

static void port_release(struct config_item *item)
{
	kfree(to_port(item));
}

static struct configfs_item_operations port_item_ops = {
	.release = port_release,
};

static struct configfs_group_operations port_group_ops = {
	.make_item = rxe_fi_make_rule,
	.drop_item = rxe_fi_drop_rule,
};

static const struct config_item_type port_type = {
	.ct_owner = THIS_MODULE,
	.ct_item_ops = &port_item_ops,
	.ct_group_ops = &port_group_ops,
	.ct_attrs = port_attrs,
};

static struct config_group *make_port(struct config_group *root, const char *name)
{
	struct rxe_fi_port *port;
	char path[sizeof(port->path)];
	int err;

	err = rxe_fi_make_path(path, sizeof(path), NULL, name);
	if (err)
		return ERR_PTR(err);

	guard(mutex)(&rxe_fi_lock);
	if (nr_ports == RXE_FI_MAX_PORTS) {
		pr_warn("%s: there can be no more than %d ports\n", path, RXE_FI_MAX_PORTS);
		return ERR_PTR(-ENOSPC);
	}
	port = kzalloc(sizeof(*port), GFP_KERNEL);
	if (!port)
		return ERR_PTR(-ENOMEM);
	config_group_init_type_name(&port->group, name, &port_type);
	/* A long name is allocated, and that is the only sign of a failure. */
	if (!port->group.cg_item.ci_name) {
		config_group_put(&port->group);
		return ERR_PTR(-ENOMEM);
	}
	strscpy(port->path, path, sizeof(port->path));
	strscpy(port->device, RXE_FI_ANY_DEVICE, sizeof(port->device));
	nr_ports++;
	return &port->group;
}

static void drop_port(struct config_group *root, struct config_item *item)
{
	guard(mutex)(&rxe_fi_lock);
	nr_ports--;
	config_item_put(item);
}

static ssize_t root_features_show(struct config_item *item, char *page)
{
	ssize_t len = 0;

	for (int i = 0; i < RXE_FI_NR_KINDS; i++)
		len += sprintf(page + len, "%s%c", rxe_fi_kinds[i]->name,
			       i + 1 < RXE_FI_NR_KINDS ? ' ' : '\n');
	return len;
}

static ssize_t root_abi_version_show(struct config_item *item, char *page)
{
	return sprintf(page, "%d\n", RXE_FI_ABI_VERSION);
}

static const char *const retries_names[] = {
	[RXE_FI_RETRIES_AUTO] = "auto",
	[RXE_FI_RETRIES_ENDLESS] = "0",
	[RXE_FI_RETRIES_FINITE] = "1",
};

static const struct rxe_fi_attr finite_retries = {
	.name = "finite_retries",
	RXE_FI_ONE_OF(retries_names),
};

static ssize_t root_finite_retries_show(struct config_item *item, char *page)
{
	guard(mutex)(&rxe_fi_lock);
	return rxe_fi_attr_show(&finite_retries, &rxe_fi_finite_retries, page);
}

static ssize_t root_finite_retries_store(struct config_item *item, const char *page, size_t len)
{
	int err;

	guard(mutex)(&rxe_fi_lock);
	err = rxe_fi_attr_store(&finite_retries, &rxe_fi_finite_retries, "", page, len);
	rxe_fi_update_retries();
	return err ?: len;
}

static const struct rxe_fi_attr strict = { .name = "strict", .type = RXE_FI_BOOL };

static ssize_t root_strict_show(struct config_item *item, char *page)
{
	guard(mutex)(&rxe_fi_lock);
	return rxe_fi_attr_show(&strict, &rxe_fi_strict, page);
}

static ssize_t root_strict_store(struct config_item *item, const char *page, size_t len)
{
	s64 on;
	int err;

	err = rxe_fi_attr_store(&strict, &on, "", page, len);
	if (err)
		return err;
	guard(mutex)(&rxe_fi_lock);
	rxe_fi_set_strict(on);
	return len;
}

static const struct rxe_fi_attr count_dma = { .name = "count_dma", .type = RXE_FI_BOOL };

static ssize_t root_count_dma_show(struct config_item *item, char *page)
{
	guard(mutex)(&rxe_fi_lock);
	return rxe_fi_attr_show(&count_dma, &rxe_fi_counts_dma, page);
}

static ssize_t root_count_dma_store(struct config_item *item, const char *page, size_t len)
{
	s64 on;
	int err;

	err = rxe_fi_attr_store(&count_dma, &on, "", page, len);
	if (err)
		return err;
	guard(mutex)(&rxe_fi_lock);
	if (on)
		return rxe_fi_count_dma(count_dma.name) ?: len;
	rxe_fi_counts_dma = false;
	return len;
}

static const struct rxe_fi_attr lazy_icrc = { .name = "lazy_icrc", .type = RXE_FI_BOOL };

static ssize_t root_lazy_icrc_show(struct config_item *item, char *page)
{
	s64 on = static_key_enabled(&rxe_fi_lazy_icrc_key);

	return rxe_fi_attr_show(&lazy_icrc, &on, page);
}

static ssize_t root_lazy_icrc_store(struct config_item *item, const char *page, size_t len)
{
	s64 on;
	int err;

	err = rxe_fi_attr_store(&lazy_icrc, &on, "", page, len);
	if (err)
		return err;
	guard(mutex)(&rxe_fi_lock);
	if (on)
		static_branch_enable(&rxe_fi_lazy_icrc_key);
	else
		static_branch_disable(&rxe_fi_lazy_icrc_key);
	return len;
}

CONFIGFS_ATTR_RO(root_, features);
CONFIGFS_ATTR_RO(root_, abi_version);
CONFIGFS_ATTR(root_, finite_retries);
CONFIGFS_ATTR(root_, strict);
CONFIGFS_ATTR(root_, count_dma);
CONFIGFS_ATTR(root_, lazy_icrc);

static struct configfs_attribute *root_attrs[] = {
	&root_attr_features,
	&root_attr_abi_version,
	&root_attr_finite_retries,
	&root_attr_strict,
	&root_attr_count_dma,
	&root_attr_lazy_icrc,
	NULL
};

static struct configfs_group_operations root_group_ops = {
	.make_group = make_port,
	.drop_item = drop_port,
};

static const struct config_item_type root_type = {
	.ct_owner = THIS_MODULE,
	.ct_group_ops = &root_group_ops,
	.ct_attrs = root_attrs,
};

static struct configfs_subsystem subsystem;

int rxe_fi_configfs_init(void)
{
	rxe_fi_rule_dirs_init();
	config_group_init_type_name(&subsystem.su_group, "rxe_fi", &root_type);
	mutex_init(&subsystem.su_mutex);
	return configfs_register_subsystem(&subsystem);
}

void rxe_fi_configfs_exit(void)
{
	configfs_unregister_subsystem(&subsystem);
}
