// SPDX-License-Identifier: GPL-2.0
/* Loaded by runner/vm/kept/memory.py, to find the pages that a guest has changed. */
#include <stddef.h>
#include <string.h>
#include <sys/types.h>
#include <unistd.h>

#define PAGE 4096

enum { NOT_COMPARED, CHANGED, SAME };

void mark_changed(int fd, const char *ram, const char *saved, off_t size, char *changed);

/*
 * Sets changed[N] by whether page N of @ram differs from that of @saved, among the
 * pages for which @fd has data. Most of a guest's memory is a hole in both.
 */
void mark_changed(int fd, const char *ram, const char *saved, off_t size, char *changed)
{
	off_t at, end = 0;

	while (end < size && (at = lseek(fd, end, SEEK_DATA)) >= 0) {
		end = lseek(fd, at, SEEK_HOLE);
		if (end < 0 || end > size)
			end = size;
		for (at -= at % PAGE; at < end; at += PAGE)
			if (changed[at / PAGE] == NOT_COMPARED)
				changed[at / PAGE] = memcmp(ram + at, saved + at, PAGE) ? CHANGED : SAME;
	}
}
