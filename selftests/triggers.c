// SPDX-License-Identifier: GPL-2.0
/* Which matches are hit. A call of alloc_pd is the match, as its result says so at once. */
#include "lib/suite.h"

#define RULE	"client/fail_verb"
#define FAIL	RULE " verb=alloc_pd"
#define MANY	400

/* Makes that many calls, and draws each as "x" if it failed and "." if not. */
static const char *hits_on(const char *device, int calls)
{
	struct ibv_context *context = open_device(device);
	char picture[MANY + 1] = "";

	MUST(context);
	for (int i = 0; i < calls; i++) {
		struct ibv_pd *pd = ibv_alloc_pd(context);

		picture[i] = pd ? '.' : 'x';
		if (pd)
			ibv_dealloc_pd(pd);
	}
	ibv_close_device(context);
	return text("%s", picture);
}

static void check_hits(const char *device, const char *wanted)
{
	const char *seen = hits_on(device, strlen(wanted));

	if (strcmp(seen, wanted) != 0)
		fail("the hits are %s, not %s", seen, wanted);
}

#define expect_hits(wanted)		AT(check_hits(CLIENT, wanted))
#define expect_server_hits(wanted)	AT(check_hits(SERVER, wanted))

TEST(nothing_happens_until_enabled)
{
	make_rule(FAIL);
	expect_hits("..");
	expect_counts(RULE, 0, 0);
	set(RULE, "enable", "1");
	expect_hits("x..");
	expect_counts(RULE, 3, 1);
}

TEST(nth_times_and_interval)
{
	arm(FAIL " nth=3");
	expect_hits("..x..");
	arm(FAIL " nth=2 times=3");
	expect_hits(".xxx..");
	arm(FAIL " times=-1");
	expect_hits("xxxxxx");
	arm(FAIL " times=0");
	expect_hits("...");
	expect_counts(RULE, 3, 0);
	arm(FAIL " nth=2 interval=3 times=3");
	expect_hits(".x..x..x....");
	expect_counts(RULE, 12, 3);
}

TEST(counters_outlive_disable_and_enable_zeroes_them)
{
	arm(FAIL " nth=2");
	expect_hits(".x.");
	disarm(RULE);
	expect_hits("..");
	expect_counts(RULE, 3, 1);
	set(RULE, "enable", "1");
	expect_counts(RULE, 0, 0);
	expect_hits(".x.");
}

TEST(probability_gives_its_share)
{
	arm(FAIL " times=-1 probability=0");
	expect_hits("........");
	arm(FAIL " times=-1 probability=25");
	hits_on(CLIENT, MANY);
	/* Four standard deviations either way. */
	expect_range(injected(RULE), 65, 135);
	arm(FAIL " times=-1 probability=0.0001");
	expect_hits("........");
	arm(FAIL " times=-1 probability=99.9999");
	expect_hits("xxxxxxxx");
}

TEST(a_hit_depends_on_the_seed_and_the_match_alone)
{
	char first[MANY];

	arm(FAIL " times=-1 probability=50 seed=7");
	snprintf(first, sizeof(first), "%s", hits_on(CLIENT, 40));
	arm(FAIL " times=-1 probability=50 seed=7");
	expect_hits(first);
	arm(FAIL " times=-1 probability=50 seed=7 nth=11");
	expect_hits(text("..........%s", first + 10));
	arm(FAIL " times=-1 probability=50 seed=8");
	ASSERT_STRNE(first, hits_on(CLIENT, 40));
}

TEST(probabilities_are_independent)
{
	static const char * const rules[] = { RULE ".a", RULE ".b", RULE ".c" };

	for (size_t i = 0; i < ARRAY_SIZE(rules); i++)
		arm("%s verb=alloc_pd times=-1 probability=25", rules[i]);
	hits_on(CLIENT, MANY);
	/* A quarter of what the older ones leave, give or take four standard deviations. */
	expect_range(injected(rules[0]), 65, 135);
	expect_range(injected(rules[1]), 44, 106);
	expect_range(injected(rules[2]), 28, 84);
}

TEST(duration_runs_from_the_first_hit)
{
	arm(FAIL " nth=2 duration_ms=1000");
	expect_attr(RULE, "times", "-1");
	sleep_ms(1500);
	expect_hits(".xx");
	sleep_ms(500);
	expect_hits("xx");
	sleep_ms(600);
	expect_hits("..");
	expect_equal(injected(RULE), 4);
}

TEST(duration_keeps_a_times_that_was_written)
{
	arm(FAIL " times=1 duration_ms=1000");
	expect_attr(RULE, "times", "1");
	expect_hits("x..");
}

TEST(after_waits_for_a_rule_of_the_same_port)
{
	arm(RULE ".first verb=alloc_pd nth=3 errno=0");
	arm(FAIL " after=fail_verb.first nth=3");
	expect_hits("..");
	expect_counts(RULE, 0, 0);
	hits_on(CLIENT, 5);
	expect_equal(injected(RULE), 1);
}

TEST(after_waits_for_a_rule_of_another_port)
{
	arm("server/fail_verb verb=alloc_pd");
	arm(FAIL " after=server/fail_verb nth=2");
	expect_hits("...");
	expect_server_hits("x");
	expect_hits(".x.");
	expect_counts(RULE, 3, 1);
}

TEST(after_must_name_a_rule)
{
	make_rule(FAIL " after=drop.missing");
	kernel_lines("", "");
	ASSERT_NE(0, try_set(RULE, "enable", "1"));
	expect_equal(kernel_lines("rxe_fi: " RULE, "drop.missing"), 1);
	expect_attr(RULE, "enable", "0");
}

TEST(after_survives_the_removal_of_its_rule)
{
	arm("server/fail_verb verb=alloc_pd");
	arm(FAIL " after=server/fail_verb");
	expect_equal(try_rmdir("server/fail_verb"), 0);
	expect_equal(try_rmdir("server"), 0);
	expect_server_hits(".");
	expect_hits("..");
}

TEST(the_first_hit_is_logged_once)
{
	kernel_lines("", "");
	arm(FAIL " times=3");
	expect_hits("xxx");
	expect_equal(kernel_lines("rxe_fi: " RULE ": injecting on " CLIENT, ""), 1);
}

TEST(a_port_picks_its_device)
{
	arm(FAIL " times=-1");
	expect_server_hits(".");
	expect_hits("x");
	tree_clear();
	arm("any/fail_verb verb=alloc_pd times=2");
	expect_server_hits("x");
	expect_hits("x.");
}

TEST(a_port_follows_the_name_of_its_device)
{
	make_rule("later/fail_verb verb=alloc_pd times=-1");
	set("later", "device", "fi_later");
	set("later/fail_verb", "enable", "1");
	expect_hits(".");
	expect_equal(device_rename(CLIENT, "fi_later"), 0);
	AT(check_hits("fi_later", "x"));
	expect_equal(device_rename("fi_later", CLIENT), 0);
	expect_hits(".");

	expect_equal(device_remove(CLIENT), 0);
	expect_equal(device_add("fi_later", CLIENT_NETDEV), 0);
	AT(check_hits("fi_later", "x"));
	expect_equal(device_remove("fi_later"), 0);
}

SUITE_MAIN
