// SPDX-License-Identifier: GPL-2.0
/* The directories of rules, KIND or KIND.NAME, made from each kind's descriptor. */
#include <linux/ctype.h>
#include <linux/slab.h>

#include "configfs/configfs.h"
#include "faults/kinds.h"

static struct rxe_fi_rule *to_rule(struct config_item *item)
{
	return container_of(item, struct rxe_fi_rule, item);
}

static ssize_t setting_show(struct config_item *item, unsigned int index, char *page)
{
	struct rxe_fi_rule *rule = to_rule(item);

	guard(mutex)(&rxe_fi_lock);
	return rxe_fi_attr_show(rxe_fi_setting(rule->kind, index), rule, page);
}

static ssize_t setting_store(struct config_item *item, unsigned int index, const char *page,
			     size_t len)
{
	struct rxe_fi_rule *rule = to_rule(item);

	guard(mutex)(&rxe_fi_lock);
	return rxe_fi_setting_store(rule, rxe_fi_setting(rule->kind, index), page, len) ?: len;
}

/*
 * configfs does not tell show() and store() which attribute they are called for. So there is
 * a pair of them for each index that a setting can have.
 */
#define DEFINE_SLOT(n)									\
static ssize_t show_##n(struct config_item *item, char *page)				\
{											\
	return setting_show(item, n, page);						\
}											\
static ssize_t store_##n(struct config_item *item, const char *page, size_t len)	\
{											\
	return setting_store(item, n, page, len);					\
}

DEFINE_SLOT(0) DEFINE_SLOT(1) DEFINE_SLOT(2) DEFINE_SLOT(3) DEFINE_SLOT(4) DEFINE_SLOT(5)
DEFINE_SLOT(6) DEFINE_SLOT(7) DEFINE_SLOT(8) DEFINE_SLOT(9) DEFINE_SLOT(10) DEFINE_SLOT(11)
DEFINE_SLOT(12) DEFINE_SLOT(13) DEFINE_SLOT(14) DEFINE_SLOT(15) DEFINE_SLOT(16) DEFINE_SLOT(17)
DEFINE_SLOT(18) DEFINE_SLOT(19) DEFINE_SLOT(20) DEFINE_SLOT(21) DEFINE_SLOT(22) DEFINE_SLOT(23)

#define SLOT(n) { .ca_owner = THIS_MODULE, .ca_mode = 0644, .show = show_##n, .store = store_##n }

static const struct configfs_attribute slots[] = {
	SLOT(0), SLOT(1), SLOT(2), SLOT(3), SLOT(4), SLOT(5), SLOT(6), SLOT(7),
	SLOT(8), SLOT(9), SLOT(10), SLOT(11), SLOT(12), SLOT(13), SLOT(14), SLOT(15),
	SLOT(16), SLOT(17), SLOT(18), SLOT(19), SLOT(20), SLOT(21), SLOT(22), SLOT(23),
};

static int parse_switch(struct rxe_fi_rule *rule, const char *name, const char *page, size_t len)
{
	const struct rxe_fi_attr attr = { .name = name, .type = RXE_FI_BOOL };
	s64 on;

	return rxe_fi_attr_store(&attr, &on, rule->path, page, len) ?: on;
}

static ssize_t rule_enable_show(struct config_item *item, char *page)
{
	guard(mutex)(&rxe_fi_lock);
	return sprintf(page, "%d\n", !!to_rule(item)->set);
}

static ssize_t rule_enable_store(struct config_item *item, const char *page, size_t len)
{
	struct rxe_fi_rule *rule = to_rule(item);
	int on = parse_switch(rule, "enable", page, len);

	if (on < 0)
		return on;
	guard(mutex)(&rxe_fi_lock);
	if (on)
		return rxe_fi_rule_enable(rule) ?: len;
	rxe_fi_rule_disable(rule);
	return len;
}

static ssize_t rule_fire_store(struct config_item *item, const char *page, size_t len)
{
	struct rxe_fi_rule *rule = to_rule(item);
	int on = parse_switch(rule, "fire", page, len);

	if (on <= 0)
		return on ?: len;
	guard(mutex)(&rxe_fi_lock);
	return rxe_fi_rule_fire(rule) ?: len;
}

static ssize_t rule_matched_show(struct config_item *item, char *page)
{
	return sprintf(page, "%lld\n", atomic64_read(&to_rule(item)->matched));
}

static ssize_t rule_injected_show(struct config_item *item, char *page)
{
	return sprintf(page, "%lld\n", atomic64_read(&to_rule(item)->injected));
}

CONFIGFS_ATTR(rule_, enable);
CONFIGFS_ATTR_WO(rule_, fire);
CONFIGFS_ATTR_RO(rule_, matched);
CONFIGFS_ATTR_RO(rule_, injected);

static void rule_release(struct config_item *item)
{
	kfree(to_rule(item));
}

static struct configfs_item_operations rule_item_ops = {
	.release = rule_release,
};

static struct rule_dir {
	struct config_item_type type;
	struct configfs_attribute settings[ARRAY_SIZE(slots)];
	struct configfs_attribute *attrs[ARRAY_SIZE(slots) + 5];	/* the four above, NULL */
} dirs[RXE_FI_NR_KINDS];

static void init_dir(struct rule_dir *dir, const struct rxe_fi_kind *kind)
{
	struct configfs_attribute **next = dir->attrs;
	const struct rxe_fi_attr *attr;

	for (unsigned int i = 0; (attr = rxe_fi_setting(kind, i)); i++) {
		if (WARN(i == ARRAY_SIZE(slots), "%s needs more slots\n", kind->name))
			break;
		dir->settings[i] = slots[i];
		dir->settings[i].ca_name = attr->name;
		*next++ = &dir->settings[i];
	}
	*next++ = &rule_attr_enable;
	*next++ = &rule_attr_matched;
	*next++ = &rule_attr_injected;
	if (kind->has_fire)
		*next = &rule_attr_fire;

	dir->type.ct_owner = THIS_MODULE;
	dir->type.ct_item_ops = &rule_item_ops;
	dir->type.ct_attrs = dir->attrs;
}

void rxe_fi_rule_dirs_init(void)
{
	for (int i = 0; i < RXE_FI_NR_KINDS; i++)
		init_dir(&dirs[i], rxe_fi_kinds[i]);
}

/* Checks a new directory's name, and writes its path as one printable word. */
int rxe_fi_make_path(char *path, size_t size, const char *parent, const char *name)
{
	snprintf(path, size, "%s%s%s", parent ?: "", parent ? "/" : "", name);
	for (char *c = path; *c; c++)
		if (!isascii(*c) || !isgraph(*c))
			*c = '_';
	if (strlen(name) <= RXE_FI_MAX_NAME)
		return 0;
	pr_warn("%s: a name can have no more than %d characters\n", path, RXE_FI_MAX_NAME);
	return -ENAMETOOLONG;
}

static int find_kind(const char *name)
{
	for (int i = 0; i < RXE_FI_NR_KINDS; i++) {
		size_t len = str_has_prefix(name, rxe_fi_kinds[i]->name);

		if (len && (!name[len] || (name[len] == '.' && name[len + 1])))
			return i;
	}
	return -EINVAL;
}

struct config_item *rxe_fi_make_rule(struct config_group *group, const char *name)
{
	struct rxe_fi_port *port = container_of(group, struct rxe_fi_port, group);
	char path[RXE_FI_PATH_SIZE];
	struct rxe_fi_rule *rule;
	int err, index;

	err = rxe_fi_make_path(path, sizeof(path), port->path, name);
	if (err)
		return ERR_PTR(err);
	index = find_kind(name);
	if (index < 0) {
		pr_warn("%s: the kind is unknown; a rule is called KIND or KIND.NAME, with a KIND from \"features\"\n",
			path);
		return ERR_PTR(index);
	}

	rule = kzalloc(sizeof(*rule) + rxe_fi_kinds[index]->size, GFP_KERNEL);
	if (!rule)
		return ERR_PTR(-ENOMEM);
	rule->kind = rxe_fi_kinds[index];
	rule->port = port;
	strscpy(rule->path, path, sizeof(rule->path));
	rxe_fi_settings_init(rule);
	config_item_init_type_name(&rule->item, name, &dirs[index].type);

	guard(mutex)(&rxe_fi_lock);
	/* A long name is allocated, and that is the only sign of a failure. */
	err = rule->item.ci_name ? rxe_fi_rule_add(rule) : -ENOMEM;
	if (err) {
		config_item_put(&rule->item);
		return ERR_PTR(err);
	}
	return &rule->item;
}

void rxe_fi_drop_rule(struct config_group *group, struct config_item *item)
{
	guard(mutex)(&rxe_fi_lock);
	rxe_fi_rule_remove(to_rule(item));
	config_item_put(item);
}
