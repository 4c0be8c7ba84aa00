// SPDX-License-Identifier: GPL-2.0
/* A scenario's expectations of the kernel's log. */
#include <errno.h>
#include <fcntl.h>
#include <regex.h>
#include <string.h>
#include <sys/klog.h>
#include <unistd.h>

#include "agent.h"

#define LOOK_INTERVAL	(SECOND / 4)
#define AGENT_PREFIX	"rxe-fi: "

static int open_log(void)
{
	int fd = open("/dev/kmsg", O_RDONLY | O_NONBLOCK | O_CLOEXEC);

	if (fd < 0)
		die("cannot read the kernel log: %m");
	return fd;
}

/* /dev/kmsg can seek to the point of the last clear, so a clear serves as the mark. */
int log_mark(char **args)
{
	const int syslog_action_clear = 5;

	(void)args;
	return klogctl(syslog_action_clear, NULL, 0);
}

/* log-search REGEX: whether the kernel or the workload has said it since the mark. */
int log_search(char **args)
{
	int fd = open_log(), found = 0;
	char record[8192];
	regex_t regex;
	ssize_t len;

	if (regcomp(&regex, args[0], REG_EXTENDED | REG_NOSUB | REG_NEWLINE))
		die("\"%s\" is not an extended regular expression", args[0]);
	lseek(fd, 0, SEEK_DATA);
	while (!found && ((len = read(fd, record, sizeof(record) - 1)) > 0 || errno == EPIPE)) {
		char *text;

		record[len < 0 ? 0 : len] = '\0';
		text = strchr(record, ';');
		if (!text++)
			continue;
		if (!strncmp(text, AGENT_PREFIX "| ", strlen(AGENT_PREFIX "| ")))
			text += strlen(AGENT_PREFIX "| ");
		else if (!strncmp(text, AGENT_PREFIX, strlen(AGENT_PREFIX)))
			continue;
		found = !regexec(&regex, text, 0, NULL, 0);
	}
	regfree(&regex);
	close(fd);
	return found;
}

int op_mark(char **args)
{
	(void)args;
	jobs_poll(0, -1);
	return everywhere(log_mark);
}

/* expect-log ID present|absent REGEX MS */
int op_expect_log(char **args)
{
	int64_t deadline = now() + number(args[3]);
	bool want = !strcmp(args[1], "present"), found;

	jobs_poll(0, -1);
	if (!want)
		wait_until(deadline);
	while (!(found = everywhere(log_search, args[2])) && now() < deadline)
		wait_until(now() + LOOK_INTERVAL);
	if (found != want) {
		say("unmet %s it %s", args[0], found ? "was logged" : "was not logged");
		end_case();
	}
	say("met %s", args[0]);
	return 0;
}
