// SPDX-License-Identifier: GPL-2.0
/* names DIRECTORY: as ls, which in busybox takes an error for the end of the directory. */
#include <dirent.h>
#include <errno.h>
#include <stdio.h>

int main(int argc, char **argv)
{
	DIR *directory = argc == 2 ? opendir(argv[1]) : NULL;
	const struct dirent *entry;

	while (directory && (errno = 0, entry = readdir(directory)))
		if (entry->d_name[0] != '.')
			puts(entry->d_name);
	if (directory && !errno)
		return 0;
	perror("cannot list the directory");
	return 1;
}
