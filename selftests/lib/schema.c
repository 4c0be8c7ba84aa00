// SPDX-License-Identifier: GPL-2.0
#include <string.h>

#include "check.h"
#include "schema.h"

const struct kind *find_kind(const char *name)
{
	for_each_kind(kind)
		if (!strcmp(kind->name, name))
			return kind;
	fail("the schema has no kind %s", name);
}

const struct attribute *find_attribute(const struct kind *kind, const char *name)
{
	for_each_attribute(attribute, kind->attributes)
		if (!strcmp(attribute->name, name))
			return attribute;
	fail("%s has no attribute %s in the schema", kind->name, name);
}

const char *example_value(const struct attribute *attribute)
{
	switch (attribute->type) {
	case TYPE_BOOL:
		return "1";
	case TYPE_INT:
		return "17";
	case TYPE_PERCENT:
		return "12.5";
	case TYPE_ENUM:
		return attribute->values[attribute->initial &&
					 !strcmp(attribute->values[0], attribute->initial)];
	case TYPE_ERRNO:
		return "EIO";
	case TYPE_ADDRESS:
		return "198.18.9.9";
	case TYPE_MASK:
		return "0x80000000/0xf0000000";
	case TYPE_HEX:
		return "c0ffee";
	default:
		return "example";
	}
}

const char *required_settings(const struct kind *kind)
{
	const char *settings = "";

	for_each_word(name, kind->requires)
		settings = text("%s %s=%s", settings, *name,
				example_value(find_attribute(kind, *name)));
	return settings;
}
