// SPDX-License-Identifier: GPL-2.0
/* Images are judged by their times: unpacking one is slow, and often only root may. */

#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "file.h"
#include "initramfs.h"
#include "module.h"
#include "output.h"
#include "switch_file.h"

#define PROGRAM	"/usr/sbin/update-initramfs"
#define HOOK	"initramfs-tools/hooks/keel"
#define MARK	"/etc/initramfs-tools/keel-outdated"

bool can_update_initramfs(void)
{
	return file_exists(PROGRAM) &&
	       (file_exists("/usr/share/" HOOK) || file_exists("/etc/" HOOK));
}

void mark_initramfs_outdated(void)
{
	FILE *mark;

	if (!can_update_initramfs())
		return;
	mark = fopen(MARK, "we");
	if (mark)
		fclose(mark);
	else
		complain("cannot write " MARK ": %m");
}

bool initramfs_is_marked(void)
{
	return file_exists(MARK);
}

static bool is_newer(const char *path, const struct timespec *than)
{
	struct stat status;

	if (!path || stat(path, &status))
		return false;
	if (status.st_mtim.tv_sec != than->tv_sec)
		return status.st_mtim.tv_sec > than->tv_sec;
	return status.st_mtim.tv_nsec > than->tv_nsec;
}

static bool is_stale(const char *image, const char *release)
{
	struct stat status;
	bool stale;
	char *core;

	if (stat(image, &status))
		return false;
	if (!file_exists(SWITCH_FILE))
		return is_newer(MARK, &status.st_mtim);
	core = module_path(release, KEEL_CORE);
	stale = is_newer(SWITCH_FILE, &status.st_mtim) || is_newer(core, &status.st_mtim);
	free(core);
	return stale;
}

/* Takes @image. */
static void check_image(char *image, const char *release, char **found)
{
	if (!*found && is_stale(image, release))
		*found = image;
	else
		free(image);
}

/* The names are those of initramfs-tools and of dracut. */
static void check_kernel(const char *release, void *found)
{
	check_image(sentence("/boot/initrd.img-%s", release), release, found);
	check_image(sentence("/boot/initramfs-%s.img", release), release, found);
}

const char *find_stale_initramfs(void)
{
	char *found = NULL;

	visit_names(check_kernel, &found, KERNELS);
	return found;
}

bool update_initramfs(void)
{
	if (!can_update_initramfs() ||
	    run_program((const char *[]){ PROGRAM, "-u", "-k", "all", NULL })) {
		unlink(MARK);
		return true;
	}
	complain("the initramfs is out of date; run \"" UPDATE_INITRAMFS "\" before a reboot");
	return false;
}
