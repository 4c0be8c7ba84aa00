// SPDX-License-Identifier: GPL-2.0
/* Loading and unloading modules. The host has put them in dependency order. */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "agent.h"

#define MAX_ULP_MODULES	64
#define BUSY_RETRY_US	100000

static struct {
	char *name, *path, *params;
} ulps[MAX_ULP_MODULES];
static int nr_ulps;

/* Returns 0 or an errno. */
static int insmod(const char *path, const char *params)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC), err = 0;

	if (fd < 0)
		die("cannot open %s: %m", path);
	if (syscall(SYS_finit_module, fd, params, 0) && errno != EEXIST)
		err = errno;
	close(fd);
	return err;
}

/* A module's last references are often dropped by work that is still queued. */
static int rmmod(const char *name)
{
	int64_t deadline = now() + recovery_limit / 2;

	while (syscall(SYS_delete_module, name, O_NONBLOCK) && errno != ENOENT) {
		if (errno != EWOULDBLOCK || now() >= deadline) {
			say("| cannot unload %s: %s", name,
			    errno == EWOULDBLOCK ? "it is still in use" : strerror(errno));
			return 1;
		}
		usleep(BUSY_RETRY_US);
	}
	return 0;
}

/* insmod PATH PARAMETERS */
int op_insmod(char **args)
{
	int err = insmod(args[0], args[1]);

	if (err)
		die("cannot load %s: %s", args[0], strerror(err));
	return 0;
}

/* rmmod NAME */
int op_rmmod(char **args)
{
	return rmmod(args[0]);
}

/* ulp NAME PATH PARAMETERS */
int op_ulp(char **args)
{
	if (nr_ulps == MAX_ULP_MODULES)
		die("more than %d ULP modules", MAX_ULP_MODULES);
	ulps[nr_ulps].name = strdup(args[0]);
	ulps[nr_ulps].path = strdup(args[1]);
	ulps[nr_ulps].params = strdup(args[2]);
	nr_ulps++;
	return 0;
}

int ulp_load(char **args)
{
	(void)args;
	for (int i = 0; i < nr_ulps; i++) {
		int err = insmod(ulps[i].path, ulps[i].params);

		if (err) {
			say("| cannot load %s: %s", ulps[i].name, strerror(err));
			return 1;
		}
	}
	return 0;
}

int ulp_unload(char **args)
{
	(void)args;
	for (int i = nr_ulps - 1; i >= 0; i--)
		if (rmmod(ulps[i].name))
			return 1;
	return 0;
}

/* Has the checker, if it is loaded, report what the unloaded modules have left. */
int ulp_check_leaks(char **args)
{
	static const char leaks[] = "/sys/module/ulp_check/parameters/leaks";
	int64_t deadline = now() + LEAK_GRACE;
	char count[16];

	(void)args;
	while (read_file(count, sizeof(count), leaks) > 0 && number(count) && now() < deadline)
		sleep(1);
	write_file("1", leaks);
	return 0;
}
