// SPDX-License-Identifier: GPL-2.0
/* rxe-fi-cmd.sh. As the command, this program is run again with an argument. */
#include <glob.h>

#include "lib/suite.h"

#define WRAP	"./rxe-fi-cmd.sh "
#define ALLOC	" -- ./wrapper --alloc-pds"
#define FAIL_PD	"-f fail_verb:verb=alloc_pd"

/* Prints a picture of three calls on the client, "x" for one that fails. */
static int alloc_pds(void)
{
	struct ibv_context *context = open_device(CLIENT);

	MUST(context);
	for (int i = 0; i < 3; i++)
		putchar(ibv_alloc_pd(context) ? '.' : 'x');
	putchar('\n');
	return 0;
}

/* @wanted is part of what the command prints. */
static void check_run(const char *command, int status, const char *wanted)
{
	FILE *pipe = popen(text("exec 2>&1; %s", command), "re");
	char output[2048] = "";
	glob_t ports;
	int result;

	MUST(pipe);
	MUST(fread(output, 1, sizeof(output) - 1, pipe) || !ferror(pipe));
	result = pclose(pipe);
	if (!WIFEXITED(result) || WEXITSTATUS(result) != status || !strstr(output, wanted))
		fail("wait status %#x, and the output:\n%s", result, output);
	expect_equal(glob(TREE "/*/", 0, NULL, &ports), GLOB_NOMATCH);
}

#define expect_run(command, status, wanted) AT(check_run(command, status, wanted))

TEST(arms_runs_and_counts)
{
	expect_run(WRAP "-d " CLIENT " " FAIL_PD ",nth=2" ALLOC, 0,
		   ".x.\nfail_verb: matched 3, injected 1\n");
}

TEST(tells_of_a_rule_that_never_fired)
{
	expect_run(WRAP "-d " SERVER " " FAIL_PD " -f drop.spare" ALLOC, 3,
		   "...\nfail_verb: matched 0, injected 0\ndrop.spare: matched 0, injected 0\n");
}

TEST(passes_on_input_arguments_and_status)
{
	expect_run("echo in | " WRAP "-f drop sh -c 'read a; echo \"$a $1\"; exit 7' sh '* *'", 7,
		   "in * *\n");
}

TEST(fires_a_rule)
{
	expect_run(WRAP "-d " SERVER " -f async_event:fire=1,event=lid_change true", 0,
		   "injected 1\n");
}

TEST(refuses_bad_rules_and_runs_nothing)
{
	expect_run(WRAP "-f drop -f dorp true", 2, "\"dorp\"; the kinds are ");
	expect_run(WRAP "-f drop:nht=1 true", 2, "no attribute drop/nht");
	expect_run(WRAP "-f drop:nth=0 true", 2, "drop/nth refuses \"0\"");
	expect_run(WRAP "-f drop:../device=x true", 2, "is not KEY=VALUE");
	expect_run(WRAP "-f drop", 2, "usage: ");
}

TEST(cleans_up_when_interrupted)
{
	expect_run(WRAP "-f drop sh -c 'kill -INT $PPID; exec sleep 1000'", 130,
		   "drop: matched 0, injected 0\n");
	expect_run(WRAP "-f drop sh -c 'kill -TERM $PPID; exec sleep 1000'", 143, "drop: matched");
}

int main(int argc, char **argv)
{
	if (argc == 2 && !strcmp(argv[1], "--alloc-pds"))
		return alloc_pds();
	suite_begin(&argc, argv);
	return test_harness_run(argc, argv);
}
