// SPDX-License-Identifier: GPL-2.0
/* The commands with which steps configure a ULP in configfs, for a resident workload's shell. */
#include <errno.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "../../workloads/lib/step.h"

/* The shell then runs BusyBox's command. */
#define NOT_OURS 125

static bool is_folder(const char *path)
{
	struct stat status;

	return !stat(path, &status) && S_ISDIR(status.st_mode);
}

static int make_folder(char *path)
{
	return mkdir(path, 0777);
}

static int make_with_parents(char *path)
{
	for (char *slash = path; *slash && (slash = strchr(slash + 1, '/'));) {
		bool has_failed;

		*slash = '\0';
		has_failed = make_folder(path) && errno != EEXIST;
		*slash = '/';
		if (has_failed)
			return -1;
	}
	return make_folder(path) && !(errno == EEXIST && is_folder(path));
}

static int remove_folder(char *path)
{
	return rmdir(path);
}

static int remove_file(char *path)
{
	return unlink(path);
}

static int remove_if_there(char *path)
{
	return unlink(path) && errno != ENOENT;
}

static const struct {
	const char *name, *option;
	int (*change)(char *path);
} commands[] = {
	{ "mkdir", "", make_folder }, { "mkdir", "-p", make_with_parents },
	{ "rmdir", "", remove_folder }, { "rm", "", remove_file }, { "rm", "-f", remove_if_there },
};

static int complain(const char *command, const char *path)
{
	printf("%s: %s: %m\n", command, path);
	return STEP_ULP_ERROR;
}

static int run(int argc, char **argv)
{
	const char *option = argc > 2 && argv[2][0] == '-' ? argv[2] : "";
	int first = *option ? 3 : 2, status = STEP_DONE;

	for (int i = first; i < argc; i++)
		if (argv[i][0] == '-')
			return NOT_OURS;
	if (argc == 5 && !strcmp(argv[1], "ln") && !strcmp(option, "-s") && !is_folder(argv[4]))
		return symlink(argv[3], argv[4]) ? complain("ln", argv[4]) : STEP_DONE;
	for (size_t n = 0; first < argc && n < ARRAY_SIZE(commands); n++) {
		if (strcmp(argv[1], commands[n].name) != 0 || strcmp(option, commands[n].option) != 0)
			continue;
		for (int i = first; i < argc; i++)
			if (commands[n].change(argv[i]))
				status = complain(argv[1], argv[i]);
		return status;
	}
	return NOT_OURS;
}

int main(int argc, char **argv)
{
	return step_main(argc, argv, run);
}
