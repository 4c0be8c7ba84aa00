/* SPDX-License-Identifier: GPL-2.0 */
/* Between the files of this folder, and for main.c. */
#ifndef RXE_FI_CONFIGFS_H
#define RXE_FI_CONFIGFS_H

#include "rules/kind.h"

/* root.c */
int rxe_fi_configfs_init(void);
void rxe_fi_configfs_exit(void);

/* rule_dir.c */
void rxe_fi_rule_dirs_init(void);
struct config_item *rxe_fi_make_rule(struct config_group *group, const char *name);
void rxe_fi_drop_rule(struct config_group *group, struct config_item *item);
int rxe_fi_make_path(char *path, size_t size, const char *parent, const char *name);

/* settings.c */
const struct rxe_fi_attr *rxe_fi_setting(const struct rxe_fi_kind *kind, unsigned int index);
void rxe_fi_settings_init(struct rxe_fi_rule *rule);
int rxe_fi_setting_store(struct rxe_fi_rule *rule, const struct rxe_fi_attr *attr,
			 const char *page, size_t len);

/* attr.c: the offset counts from @base, and @dir names the directory in the log. */
void rxe_fi_attr_init(const struct rxe_fi_attr *attr, void *base);
ssize_t rxe_fi_attr_show(const struct rxe_fi_attr *attr, const void *base, char *page);
int rxe_fi_attr_store(const struct rxe_fi_attr *attr, void *base, const char *dir,
		      const char *page, size_t len);

#endif /* RXE_FI_CONFIGFS_H */
