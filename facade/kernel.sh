#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Usage: kernel.sh OBJTREE RELEASE STAMP COMPILER [FLAG...]
#
# Print the compiler flags that tell the facade which optional functions a kernel's RDMA API has.
# If the facade does not know that API, print why, and fail. STAMP is a file in which a trial
# compilation that has succeeded is noted, since Kbuild asks several times in each build.

set -u

# Nothing detects a function whose meaning has changed under the same prototype. So a series is
# added here only when the storage suites have passed on it.
NEWEST_SERIES=7.3

objtree=$1 release=$2 stamp=$3 here=$(dirname "$0")
shift 3

refuse() {
	echo "$*"
	exit 1
}

has_option() {
	grep -qx "CONFIG_$1" "$objtree/include/config/auto.conf"
}

# A module cannot repeat an export of the kernel's image.
has_option INFINIBAND=y && refuse "$release has ib_core built in"
has_option INFINIBAND=m || refuse "$release has no modules that use RDMA"
has_option INFINIBAND_VIRT_DMA=y || refuse "$release lacks CONFIG_INFINIBAND_VIRT_DMA"
grep -qsw ib_register_client "$objtree/Module.symvers" ||
	refuse "$objtree/Module.symvers does not list the exports of ib_core"
[[ $release =~ ^[0-9]+\.[0-9]+ ]]
printf '%s\n' "${BASH_REMATCH[0]}" $NEWEST_SERIES | sort -CV ||
	refuse "it knows the RDMA API up to Linux $NEWEST_SERIES, and this is $release"

flags=()
while read -r macro; do
	! grep -qiw "${macro#KERNEL_EXPORTS_}" "$objtree/Module.symvers" || flags+=("-D$macro")
done < <(grep -oh 'KERNEL_EXPORTS_[A-Z_]*' "$here"/*.c | sort -u)

# Distributions backport, so a series that is known can still have a prototype that is not.
key=$(cat "$objtree/Module.symvers" "$here"/*.[ch] | cksum)
if ! grep -qsxF "$key" "$stamp"; then
	log=$(cat "$here"/*.c | "$@" "${flags[@]}" -iquote "$here" -Wno-error -fsyntax-only \
		-Werror=incompatible-pointer-types -Werror=implicit-function-declaration -xc - 2>&1) ||
		refuse "it does not know the RDMA API of $release: $(grep -m1 -o 'error.*' <<<"$log")"
	echo "$key" >"$stamp"
fi
echo "${flags[@]}"
