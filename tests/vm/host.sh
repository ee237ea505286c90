# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# Shared by the scripts that run on the host.

set -euo pipefail
shopt -s inherit_errexit nullglob

TOP=$(realpath "$(dirname "${BASH_SOURCE[0]}")/../..")
VM=$TOP/tests/vm
CACHE=$(realpath -m "${KEEL_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/keel}")
BUILD=$TOP/build
PATH=$PATH:/usr/sbin:/sbin
export VM CACHE BUILD

# A calling make must not pass its variables or job server on to kbuild.
unset MAKEFLAGS MAKELEVEL MFLAGS

say() {
	echo "==> $*" >&2
}

die() {
	echo "${0##*/}: $*" >&2
	exit 2
}

# Print the comment at the top of the running script.
usage() {
	sed -n '4,/^$/s/^# \?//p' "$0" >&2
	exit 2
}

# Hold a lock on FILE until the calling shell exits.
lock() {
	local fd

	mkdir -p "${1%/*}"
	exec {fd}>"$1"
	flock -n "$fd" && return
	say "Waiting for another process to release $1"
	flock "$fd"
}

as_root() {
	if ((EUID == 0)); then
		"$@"
	else
		sudo -n "$@" 2>/dev/null
	fi
}

apt_update() {
	as_root apt-get -qq update >&2
}

# Install those of the Debian packages that are missing, or name them.
need_packages() (
	local package missing=()

	for package; do
		[[ $(dpkg-query -Wf '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] ||
			missing+=("$package")
	done
	((${#missing[@]})) || return 0

	as_root true || die "run this first, as root: apt-get install ${missing[*]}"
	lock "$CACHE/apt.lock"
	say "Installing ${missing[*]}"
	apt_update || true
	as_root env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=600 \
		install --no-install-recommends "${missing[@]}" >/dev/null ||
		die "could not install ${missing[*]}"
)

# entry_for KERNEL root|siw: print the directory of the cache entry that goes with KERNEL.
entry_for() {
	if [[ $1 == newest ]]; then
		"$VM/cache" "newest-$2"
	else
		"$VM/cache" "$2"
	fi
}

# with_tools KERNEL DIR COMMAND...: run a build in DIR with the compiler for KERNEL and its guests.
# That of the newest kernel is in its root file system, which a namespace puts in the host's place.
with_tools() {
	local root

	if [[ $1 != newest ]]; then
		need_packages gcc make libelf1 pahole kmod xz-utils
		"${@:3}"
		return
	fi
	need_packages bubblewrap
	root=$(entry_for newest root)
	bwrap --die-with-parent --ro-bind "$root/usr" /usr --ro-bind "$root/etc" /etc \
		--symlink usr/bin /bin --symlink usr/lib /lib --symlink usr/lib64 /lib64 \
		--dev /dev --bind /proc /proc --tmpfs /tmp \
		--ro-bind "$CACHE" "$CACHE" --ro-bind "$TOP" "$TOP" --bind "$2" "$2" --chdir "$2" \
		--setenv PATH /usr/sbin:/usr/bin --setenv LC_ALL C --unsetenv TMPDIR "${@:3}"
}

# Kbuild writes beside its sources, so give it DIR, a tree of links to them.
mirror_sources() {
	mkdir -p "$1"
	find "$1" -xtype l -delete
	find "$TOP" \( -path "$BUILD" -o -name .git \) -prune -o \
		\( -name Kbuild -o -name Makefile -o -name '*.[ch]' -o -name '*.sh' \
		-o -name version.mk -o -name changelog \) ! -name '*.mod.c' -printf '%P\n' |
		while read -r file; do
			[[ ! -L $1/$file ]] || continue
			mkdir -p "$(dirname "$1/$file")"
			ln -s "$TOP/$file" "$1/$file"
		done
}
