#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Usage: builds-facade.sh KDIR
#
# Succeed if keel_facade would be built for that kernel. DKMS must be told before it builds, and
# only kbuild has the flags for the facade's trial compilation. So kbuild is given the facade's
# Kbuild alone, and stopped as soon as it has read that.

set -eu

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cat >"$work/Kbuild" <<END
src := $(realpath "$(dirname "$0")/..")
include \$(src)/facade/Kbuild
\$(error it would build [\$(obj-m)])
END

! grep -qs '^CONFIG_CC_IS_CLANG=y' "$1/.config" || export LLVM=1
make -sC "$1" M="$work" modules 2>&1 | grep -F 'it would build [keel_facade.o]' >/dev/null
