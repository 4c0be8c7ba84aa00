// SPDX-License-Identifier: GPL-2.0
/* The live tree against configfs-schema/rxe_fi.yaml: every file, and what it takes. */
#include <ctype.h>
#include <dirent.h>
#include <sys/stat.h>

#include "lib/schema.h"
#include "lib/suite.h"

/* A test goes on after a mismatch, so that one run shows them all. */
static int mismatches;

#define mismatch(...) (note(__VA_ARGS__), mismatches++)

typedef void visitor(const char *dir, const struct attribute *attribute);

static bool same_elsewhere(const struct kind *kind, const struct attribute *attribute)
{
	for (const struct kind *earlier = kinds; attribute->shared && earlier < kind; earlier++)
		for_each_attribute(other, earlier->attributes)
			if (!strcmp(other->name, attribute->name))
				return true;
	return false;
}

/* Triggers and filters are the same files in every kind, and are visited once. */
static void visit_writable(visitor *visit)
{
	MUST(!try_mkdir("port"));
	for_each_attribute(attribute, root_attributes)
		if (attribute->writable)
			visit(".", attribute);
	for_each_attribute(attribute, port_attributes)
		visit("port", attribute);
	set("port", "device", "fi_nowhere");
	for_each_kind(kind) {
		char dir[64];

		snprintf(dir, sizeof(dir), "port/%s", kind->name);
		for_each_attribute(attribute, kind->attributes) {
			if (!attribute->writable || same_elsewhere(kind, attribute))
				continue;
			make_rule("%s%s", dir, required_settings(kind));
			visit(dir, attribute);
		}
		try_rmdir(dir);
	}
}

static void check_files(const char *dir, const struct attribute *attributes)
{
	DIR *listing = opendir(text(TREE "/%s", dir));
	struct dirent *entry;
	int extra = 0;

	MUST(listing);
	while ((entry = readdir(listing)))
		extra += entry->d_type == DT_REG;
	closedir(listing);
	for_each_attribute(attribute, attributes) {
		struct stat status;

		if (stat(text(TREE "/%s/%s", dir, attribute->name), &status)) {
			mismatch("%s/%s is missing", dir, attribute->name);
			continue;
		}
		extra--;
		if (!(status.st_mode & 0400) == attribute->readable ||
		    !(status.st_mode & 0200) == attribute->writable || status.st_mode & 022)
			mismatch("%s/%s has mode %o", dir, attribute->name, status.st_mode);
		else if (attribute->readable && attribute->initial &&
			 strcmp(tree_get(dir, attribute->name), attribute->initial) != 0)
			mismatch("%s/%s starts as \"%s\", not \"%s\"", dir, attribute->name,
				 tree_get(dir, attribute->name), attribute->initial);
	}
	if (extra)
		mismatch("%s has %d files that the schema lacks", dir, extra);
}

TEST(features_lists_the_kinds)
{
	char features[512];
	int words = -1;

	snprintf(features, sizeof(features), " %.500s ", tree_get(".", "features"));
	for (const char *c = features; *c; c++)
		words += *c == ' ';
	for_each_kind(kind)
		if (!strstr(features, text(" %s ", kind->name)))
			mismatch("features lacks %s", kind->name);
	expect_equal(mismatches, 0);
	expect_equal(words, nr_kinds);
}

TEST(files_modes_and_defaults)
{
	set(".", "finite_retries", "auto");
	check_files(".", root_attributes);
	expect_equal(try_mkdir("port"), 0);
	check_files("port", port_attributes);
	for_each_kind(kind) {
		char dir[64];

		snprintf(dir, sizeof(dir), "port/%s.name", kind->name);
		if (try_mkdir(dir))
			mismatch("cannot make %s", dir);
		else
			check_files(dir, kind->attributes);
	}
	expect_equal(mismatches, 0);
}

static void takes(const char *dir, const struct attribute *attribute, const char *value,
		  const char *reads)
{
	int err = try_set(dir, attribute->name, value);

	if (err)
		mismatch("%s/%s refuses \"%s\": %s", dir, attribute->name, value, strerror(err));
	else if (strcmp(tree_get(dir, attribute->name), reads) != 0)
		mismatch("%s/%s reads \"%s\" as \"%s\", not \"%s\"", dir, attribute->name, value,
			 tree_get(dir, attribute->name), reads);
}

static const char *upper(const char *word)
{
	char *copy = (char *)text("%s", word);

	for (char *c = copy; *c; c++)
		*c = toupper(*c);
	return copy;
}

static const char *repeat(int c, int count)
{
	static char word[2048];

	memset(word, c, count);
	word[count] = '\0';
	return word;
}

/* What is written, and what is then read. */
static const struct {
	enum type type;
	const char *value, *reads;
} spellings[] = {
	{ TYPE_BOOL, "y", "1" }, { TYPE_BOOL, "n", "0" }, { TYPE_BOOL, "Yes", "1" },
	{ TYPE_BOOL, "NO", "0" }, { TYPE_BOOL, "on", "1" }, { TYPE_BOOL, "off", "0" },
	{ TYPE_BOOL, "true", "1" }, { TYPE_BOOL, "False", "0" },
	{ TYPE_INT, "0x1F", "31" }, { TYPE_INT, "010", "10" },
	{ TYPE_PERCENT, "0", "0" }, { TYPE_PERCENT, "100.0000", "100" },
	{ TYPE_PERCENT, "0.0001", "0.0001" }, { TYPE_PERCENT, "2.50", "2.5" },
	{ TYPE_ERRNO, "enomem", "ENOMEM" }, { TYPE_ERRNO, "-EINVAL", "EINVAL" },
	{ TYPE_ERRNO, "110", "ETIMEDOUT" }, { TYPE_ERRNO, "-5", "EIO" },
	{ TYPE_ERRNO, "4095", "4095" },
	{ TYPE_ADDRESS, "2001:DB8:0::1", "2001:db8::1" },
	{ TYPE_MASK, "16", "0x10/0xffffffff" }, { TYPE_MASK, "0X1F/255", "0x1f/0xff" },
	{ TYPE_HEX, "00C0FFEE", "00C0FFEE" },
};

static void give_good_values(const char *dir, const struct attribute *attribute)
{
	const char *example = example_value(attribute);

	if (!attribute->readable)
		return;
	takes(dir, attribute, text(" \t%s \r\n", example), example);
	for (size_t i = 0; i < ARRAY_SIZE(spellings); i++)
		if (spellings[i].type == attribute->type)
			takes(dir, attribute, spellings[i].value, spellings[i].reads);
	if (attribute->type == TYPE_ERRNO && !attribute->min)
		takes(dir, attribute, "0", "0");
	if (attribute->type == TYPE_INT) {
		takes(dir, attribute, text("%lld", attribute->min), text("%lld", attribute->min));
		takes(dir, attribute, text("%lld", attribute->max), text("%lld", attribute->max));
	}
	for_each_word(value, attribute->values)
		takes(dir, attribute, upper(*value), *value);
	for_each_word(prefix, attribute->prefixes)
		takes(dir, attribute, text("%s%s", *prefix, upper(example)), example);
	for (const char * const *pair = attribute->printed; *pair; pair += 2)
		takes(dir, attribute, pair[0], pair[1]);
	if (attribute->max_length)
		takes(dir, attribute, repeat('a', attribute->max_length),
		      repeat('a', attribute->max_length));
	if (!attribute->initial[0])
		takes(dir, attribute, "\n", "");
}

TEST(good_values_are_taken)
{
	visit_writable(give_good_values);
	expect_equal(mismatches, 0);
}

static void refuses_bytes(const char *dir, const struct attribute *attribute, const char *value,
			  size_t len)
{
	int err = file_write(text(TREE "/%s/%s", dir, attribute->name), value, len);
	int lines = kernel_lines("rxe_fi: ", attribute->name);

	if (err != EINVAL && err != ERANGE)
		mismatch("%s/%s answers \"%.20s\" with: %s", dir, attribute->name, value,
			 strerror(err));
	else if (lines != 1)
		mismatch("%s/%s refuses \"%.20s\" with %d log lines", dir, attribute->name, value,
			 lines);
}

static void refuses(const char *dir, const struct attribute *attribute, const char *value)
{
	refuses_bytes(dir, attribute, value, strlen(value));
}

static const struct {
	enum type type;
	const char *value;
} malformed[] = {
	{ TYPE_BOOL, "2" }, { TYPE_BOOL, "yesterday" }, { TYPE_INT, "1.5" }, { TYPE_INT, "0x" },
	{ TYPE_PERCENT, "100.0001" }, { TYPE_PERCENT, "0.00001" }, { TYPE_PERCENT, "1.2.3" },
	{ TYPE_PERCENT, "." }, { TYPE_ENUM, "nonesuch" }, { TYPE_ERRNO, "ENONESUCH" },
	{ TYPE_ENUM, "3" }, { TYPE_ENUM, "22" }, { TYPE_ENUM, "remote error" },
	{ TYPE_ERRNO, "4096" }, { TYPE_ERRNO, "--5" }, { TYPE_NAME, "a/b" },
	{ TYPE_ADDRESS, "1.2.3" }, { TYPE_ADDRESS, "1.2.3.256" }, { TYPE_ADDRESS, "1.2.3.4x" },
	{ TYPE_ADDRESS, "1::2::3" }, { TYPE_MASK, "0x100000000" }, { TYPE_MASK, "1/" },
	{ TYPE_MASK, "1/2/3" }, { TYPE_HEX, "abc" }, { TYPE_HEX, "zz" }, { TYPE_TEXT, "a b" },
};

static void give_bad_values(const char *dir, const struct attribute *attribute)
{
	const char *example = example_value(attribute);
	bool free_form = attribute->max_length;
	char value[128];

	if (attribute->readable)
		set(dir, attribute->name, example);
	kernel_lines("", "");
	if (!attribute->initial || attribute->initial[0])
		refuses(dir, attribute, "\n");
	refuses(dir, attribute, repeat('1', free_form ? attribute->max_length + 2 : 2000));
	refuses(dir, attribute, text("%s\xff\xfe", example));
	refuses(dir, attribute, text("%s\n%s\n", example, example));
	refuses_bytes(dir, attribute, value, snprintf(value, sizeof(value), "%s%cx", example, 0));
	if (!free_form) {
		refuses(dir, attribute, "-70000");
		refuses(dir, attribute, "18446744073709551617");
	}
	if (attribute->type == TYPE_INT) {
		refuses(dir, attribute, text("%lld", attribute->min - 1));
		refuses(dir, attribute, text("%lld", attribute->max + 1));
	}
	for (size_t i = 0; i < ARRAY_SIZE(malformed); i++)
		if (malformed[i].type == attribute->type)
			refuses(dir, attribute, malformed[i].value);
	if (attribute->readable && strcmp(tree_get(dir, attribute->name), example) != 0)
		mismatch("%s/%s has lost its value", dir, attribute->name);
}

TEST(bad_values_are_refused_and_logged)
{
	visit_writable(give_bad_values);
	expect_equal(mismatches, 0);
}

static void change_while_enabled(const char *dir, const struct attribute *attribute)
{
	if (!strchr(dir, '/') || !attribute->readable || !strcmp(attribute->name, "enable") ||
	    find_kind(strchr(dir, '/') + 1)->needs_checker)
		return;
	set(dir, "enable", "1");
	if (try_set(dir, attribute->name, example_value(attribute)) != EBUSY)
		mismatch("%s/%s does not answer EBUSY", dir, attribute->name);
	disarm(dir);
}

TEST(settings_are_fixed_while_enabled)
{
	visit_writable(change_while_enabled);
	expect_equal(mismatches, 0);
}

static void enable_is_refused(const char *dir, const char *cause)
{
	kernel_lines("", "");
	if (try_set(dir, "enable", "1") != EINVAL || kernel_lines(dir, cause) != 1)
		mismatch("%s is not refused for its %s", dir, cause);
}

TEST(enable_checks_what_is_required_and_forbidden)
{
	for_each_kind(kind) {
		char dir[64];

		snprintf(dir, sizeof(dir), "port/%s", kind->name);
		for_each_word(name, kind->requires) {
			make_rule("%s", dir);
			enable_is_refused(dir, *name);
		}
		for (const struct conflict *conflict = kind->conflicts; conflict->when; conflict++)
			for_each_word(value, conflict->values)
				for_each_word(name, conflict->forbids) {
					make_rule("%s %s=%s %s=%s", dir, conflict->when, *value,
						  *name, example_value(find_attribute(kind, *name)));
					enable_is_refused(dir, *name);
				}
	}
	expect_equal(mismatches, 0);
}

TEST(a_kind_that_acts_in_the_ulp_says_what_it_lacks)
{
	for_each_kind(kind) {
		char dir[64];

		if (!kind->needs_checker)
			continue;
		snprintf(dir, sizeof(dir), "port/%s", kind->name);
		make_rule("%s at=function", dir);
		kernel_lines("", "");
		expect_equal(try_set(dir, "enable", "1"), EOPNOTSUPP);
		expect_equal(kernel_lines(dir, "ulp_check"), 1);
		expect_attr(dir, "enable", "0");
	}
}

SUITE_MAIN
