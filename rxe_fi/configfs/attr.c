// SPDX-License-Identifier: GPL-2.0
/* Reading and writing the values of attributes. */
#include <linux/ctype.h>
#include <linux/inet.h>
#include <linux/slab.h>
#include <net/ipv6.h>

#include "configfs/configfs.h"

/* Far above any value, and below the size at which configfs cuts a write short. */
#define MAX_WRITE	1024
#define MAX_ADVICE	512
#define MAX_QUOTE	40

static bool is_number(const struct rxe_fi_attr *attr)
{
	return attr->type <= RXE_FI_ERRNO;
}

/* Unlike kstrtoll() with base 0, this does not take a leading zero for octal. */
static int parse_int(const char *text, s64 *value)
{
	if (strncasecmp(text, "0x", 2))
		return kstrtoll(text, 10, value);
	return isxdigit(text[2]) ? kstrtoll(text, 16, value) : -EINVAL;
}

static int parse_bool(const char *text, s64 *value)
{
	static const char *const words[] = {
		"0", "1", "n", "y", "no", "yes", "off", "on", "false", "true"
	};

	for (size_t i = 0; i < ARRAY_SIZE(words); i++) {
		if (!strcasecmp(text, words[i])) {
			*value = i % 2;
			return 0;
		}
	}
	return -EINVAL;
}

static int parse_percentage(const char *text, s64 *value)
{
	bool negative = *text == '-', digits = false;
	int scale = RXE_FI_PERCENT;
	s64 parts = 0;

	/* Saturating leaves a number that is too large out of range. */
	for (text += negative; isdigit(*text); text++, digits = true)
		parts = min_t(s64, parts * 10 + (*text - '0') * scale, INT_MAX);
	if (*text == '.') {
		for (text++; isdigit(*text) && scale > 1; text++, digits = true) {
			scale /= 10;
			parts += (*text - '0') * scale;
		}
	}
	*value = negative ? -parts : parts;
	return digits && !*text ? 0 : -EINVAL;
}

/* Where a value cannot have spaces, _ stands for one. */
static int parse_phrase(const struct rxe_fi_attr *attr, char *text, s64 *value)
{
	if (!parse_int(text, value))
		return *value >= 0 && *value <= attr->max && attr->names[*value] ? 0 : -EINVAL;
	strreplace(text, '_', ' ');
	for (const struct rxe_fi_phrase *phrase = attr->phrases; phrase->text; phrase++) {
		*value = phrase->value;
		if (!strcasecmp(text, phrase->text))
			return 0;
	}
	return -EINVAL;
}

static int parse_enum(const struct rxe_fi_attr *attr, char *text, s64 *value)
{
	for (const char *const *prefix = attr->prefixes; prefix && *prefix; prefix++) {
		if (!strncasecmp(text, *prefix, strlen(*prefix))) {
			text += strlen(*prefix);
			break;
		}
	}
	for (*value = 0; *value <= attr->max; ++*value)
		if (attr->names[*value] && !strcasecmp(text, attr->names[*value]))
			return 0;
	return attr->phrases ? parse_phrase(attr, text, value) : -EINVAL;
}

/* Gives the errno's name, or its number if it has none. */
static const char *errno_name(char *buf, size_t size, long number)
{
	if (!number)
		return "0";
	snprintf(buf, size, "%pe", ERR_PTR(-number));
	return buf + 1;
}

static int parse_errno(const char *text, s64 *value)
{
	char buf[32];

	text += *text == '-';
	if (isdigit(*text))
		return parse_int(text, value);
	for (*value = 1; *value <= MAX_ERRNO; ++*value)
		if (!strcasecmp(text, errno_name(buf, sizeof(buf), *value)))
			return 0;
	return -EINVAL;
}

static int store_number(const struct rxe_fi_attr *attr, s64 *field, char *text)
{
	s64 value;
	int err;

	switch (attr->type) {
	case RXE_FI_BOOL:
		return parse_bool(text, field);
	case RXE_FI_PERCENTAGE:
		err = parse_percentage(text, &value);
		break;
	case RXE_FI_ENUM:
		err = parse_enum(attr, text, &value);
		break;
	case RXE_FI_ERRNO:
		err = parse_errno(text, &value);
		break;
	default:
		err = parse_int(text, &value);
	}
	if (err)
		return err;
	if (value < attr->min || value > attr->max)
		return -ERANGE;
	*field = value;
	return 0;
}

static int store_string(const struct rxe_fi_attr *attr, char *field, const char *text)
{
	size_t len = strlen(text);

	if (!len || len > attr->max || (attr->type == RXE_FI_HEX && len % 2))
		return -EINVAL;
	for (const char *c = text; *c; c++) {
		if (!isgraph(*c) || (attr->type == RXE_FI_HEX && !isxdigit(*c)) ||
		    (attr->type == RXE_FI_NAME && !isalnum(*c) && !strchr("_.-", *c)))
			return -EINVAL;
	}
	strscpy(field, text, attr->max + 1);
	return 0;
}

static int store_address(struct in6_addr *field, const char *text)
{
	struct in6_addr addr;
	__be32 v4;

	if (in4_pton(text, -1, (u8 *)&v4, -1, NULL) && !text[strspn(text, "0123456789.")])
		ipv6_addr_set_v4mapped(v4, &addr);
	else if (!in6_pton(text, -1, addr.s6_addr, -1, NULL) || ipv6_addr_any(&addr))
		return -EINVAL;
	*field = addr;
	return 0;
}

static int store_mask(struct rxe_fi_mask *field, char *text)
{
	s64 value, mask = U32_MAX;
	int err;

	err = parse_int(strsep(&text, "/"), &value);
	if (!err && text)
		err = parse_int(text, &mask);
	if (err)
		return err;
	if ((u64)(value | mask) > U32_MAX)
		return -ERANGE;
	*field = (struct rxe_fi_mask){ true, value, mask };
	return 0;
}

/* Returns the one line in @buf without the white space around it, or NULL. */
static char *trim_line(char *buf, size_t len)
{
	bool ended = false;

	for (size_t i = 0; i < len; i++) {
		if (!isascii(buf[i]) || !(isprint(buf[i]) || isspace(buf[i])))
			return NULL;
		if (ended && buf[i] != ' ')
			return NULL;
		ended |= buf[i] == '\n';
	}
	return strim(buf);
}

static int store(const struct rxe_fi_attr *attr, void *base, char *text)
{
	void *field = base + attr->offset;

	if (!*text && attr->optional) {
		rxe_fi_attr_init(attr, base);
		return 0;
	}
	if (is_number(attr))
		return store_number(attr, field, text);
	if (attr->type == RXE_FI_IN6_ADDR)
		return store_address(field, text);
	if (attr->type == RXE_FI_MASK)
		return store_mask(field, text);
	return store_string(attr, field, text);
}

static const char *advise(const struct rxe_fi_attr *attr, char *buf, size_t size)
{
	size_t len = 0;

	switch (attr->type) {
	case RXE_FI_BOOL:
		return "0 or 1";
	case RXE_FI_PERCENTAGE:
		return "0 to 100, with up to four decimals";
	case RXE_FI_ERRNO:
		return "a name such as ENOMEM, or 0 to 4095";
	case RXE_FI_IN6_ADDR:
		return "an IPv4 or IPv6 address";
	case RXE_FI_MASK:
		return "VALUE or VALUE/MASK, of 32 bits each";
	case RXE_FI_INT:
		snprintf(buf, size, "%lld to %lld", attr->min, attr->max);
		break;
	case RXE_FI_NAME:
		snprintf(buf, size, "up to %lld letters, digits and _ . -", attr->max);
		break;
	case RXE_FI_TEXT:
		snprintf(buf, size, "up to %lld printable characters without spaces", attr->max);
		break;
	case RXE_FI_HEX:
		snprintf(buf, size, "up to %lld pairs of hexadecimal digits", attr->max / 2);
		break;
	case RXE_FI_ENUM:
		for (int i = 0; i <= attr->max; i++)
			if (attr->names[i])
				len += scnprintf(buf + len, size - len, "%s%s", len ? ", " : "",
						 attr->names[i]);
		break;
	}
	return buf;
}

static void complain(const struct rxe_fi_attr *attr, const char *dir, const char *page,
		     size_t len, int err)
{
	const char *what = attr->type == RXE_FI_ENUM ? "unknown" : "not valid";
	char advice[MAX_ADVICE];

	if (len && page[len - 1] == '\n')
		len--;
	pr_warn("%s%s%s \"%*pE%s\" is %s; it takes %s\n", dir, *dir ? ": " : "", attr->name,
		(int)min_t(size_t, len, MAX_QUOTE), page, len > MAX_QUOTE ? "..." : "",
		err == -ERANGE ? "out of range" : what, advise(attr, advice, sizeof(advice)));
}

/* A value that is refused changes nothing. */
int rxe_fi_attr_store(const struct rxe_fi_attr *attr, void *base, const char *dir,
		      const char *page, size_t len)
{
	int err = -EINVAL;
	char *buf, *text;

	if (len <= MAX_WRITE) {
		buf = kmemdup_nul(page, len, GFP_KERNEL);
		if (!buf)
			return -ENOMEM;
		text = trim_line(buf, len);
		if (text)
			err = store(attr, base, text);
		kfree(buf);
	}
	if (err)
		complain(attr, dir, page, len, err);
	return err;
}

void rxe_fi_attr_init(const struct rxe_fi_attr *attr, void *base)
{
	void *field = base + attr->offset;

	if (is_number(attr))
		*(s64 *)field = attr->initial;
	else if (attr->type == RXE_FI_IN6_ADDR)
		memset(field, 0, sizeof(struct in6_addr));
	else if (attr->type == RXE_FI_MASK)
		memset(field, 0, sizeof(struct rxe_fi_mask));
	else
		*(char *)field = '\0';
}

static ssize_t show_percentage(char *page, int parts)
{
	int fraction = parts % RXE_FI_PERCENT, digits = 4;

	if (!fraction)
		return sprintf(page, "%d\n", parts / RXE_FI_PERCENT);
	for (; fraction % 10 == 0; digits--)
		fraction /= 10;
	return sprintf(page, "%d.%0*d\n", parts / RXE_FI_PERCENT, digits, fraction);
}

ssize_t rxe_fi_attr_show(const struct rxe_fi_attr *attr, const void *base, char *page)
{
	const void *field = base + attr->offset;
	const struct rxe_fi_mask *mask = field;
	char buf[INET6_ADDRSTRLEN] = "";
	const s64 *number = field;

	if (is_number(attr) && attr->optional && *number == RXE_FI_NONE)
		return sprintf(page, "\n");

	switch (attr->type) {
	case RXE_FI_BOOL:
	case RXE_FI_INT:
		return sprintf(page, "%lld\n", *number);
	case RXE_FI_PERCENTAGE:
		return show_percentage(page, *number);
	case RXE_FI_ENUM:
		return sprintf(page, "%s\n", attr->names[*number]);
	case RXE_FI_ERRNO:
		return sprintf(page, "%s\n", errno_name(buf, sizeof(buf), *number));
	case RXE_FI_IN6_ADDR:
		if (!ipv6_addr_any(field))
			rxe_fi_format_address(buf, sizeof(buf), field);
		return sprintf(page, "%s\n", buf);
	case RXE_FI_MASK:
		if (mask->set)
			snprintf(buf, sizeof(buf), "0x%x/0x%x", mask->value, mask->mask);
		return sprintf(page, "%s\n", buf);
	default:
		return sprintf(page, "%s\n", (const char *)field);
	}
}
