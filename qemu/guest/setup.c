// SPDX-License-Identifier: GPL-2.0
/* The operations with which a script prepares the guest. */
#include <errno.h>
#include <fcntl.h>
#include <linux/random.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "agent.h"

/* Longer than a vCPU's turn, so that a seed can move a case to any point in one. */
#define MAX_SEED_DELAY_NS	40000000

/* write PATH VALUE [optional] */
int op_write(char **args)
{
	int err = write_file(args[1], "%s", args[0]);

	if (err && !(args[2] && err == ENOENT))
		die("cannot write \"%s\" to %s: %s", args[1], args[0], strerror(err));
	return 0;
}

/* mkdir PATH */
int op_mkdir(char **args)
{
	if (mkdir(args[0], 0755))
		die("cannot make %s: %m", args[0]);
	return 0;
}

/* setenv NAME VALUE */
int op_setenv(char **args)
{
	return steps_setenv(args[0], args[1]);
}

/* Until the kernel believes in its entropy, a program that asks for some spins for a second. */
void random_init(void)
{
	int fd = open("/dev/urandom", O_WRONLY | O_CLOEXEC), bits = 256;

	ioctl(fd, RNDADDTOENTCNT, &bits);
	close(fd);
}

/* seed SEED DELAY: a resumed guest has its snapshot's random state and schedule until this. */
int op_seed(char **args)
{
	struct timespec delay = { .tv_nsec = number(args[1]) % MAX_SEED_DELAY_NS };
	int fd = open("/dev/urandom", O_WRONLY | O_CLOEXEC);

	steps_setenv("SEED", args[0]);
	write_all(fd, args[0], strlen(args[0]));
	ioctl(fd, RNDRESEEDCRNG);
	close(fd);
	return nanosleep(&delay, NULL);
}

/* unpack: the payload is a cpio archive of modules and programs. */
int op_unpack(char **args)
{
	char *cpio[] = { "60", "cpio", "-idu", "-F", "/payload", NULL };
	int fd = open("/payload", O_WRONLY | O_CREAT | O_CLOEXEC, 0600);

	(void)args;
	if (!mailbox_copy_payload(fd))
		die("cannot store the payload: %m");
	close(fd);
	op_exec(cpio);
	return unlink("/payload");
}
