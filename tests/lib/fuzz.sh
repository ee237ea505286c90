# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# Running tests/fuzz. A suite sources this itself.

# shellcheck source=tests/programs/lib/ends.sh
. /keel/tests/programs/lib/ends.sh

# topo_fuzz SETTING: roce, ipv6 (RoCE too), loop (RoCE within one device) or iwarp.
# Both ends are in namespaces that have only each other, so a spoilt address leads nowhere else.
topo_fuzz() {
	[[ $1 != iwarp ]] || use_iwarp
	topo_pair
	ip_at b "neigh add 192.0.2.65 lladdr $(mac_of a va) dev vb"
	# The search for the module of a spoilt link type would take seconds.
	defer sysctl -qw "kernel.modprobe=$(</proc/sys/kernel/modprobe)"
	echo >/proc/sys/kernel/modprobe
}

# fuzz_in SETTING TARGET...: after topo_fuzz. An input that did not end well is kept, and shown.
fuzz_in() (
	local targets="${*:2}" ends=between_ends

	mkdir -p /run/share/kept
	export KEPT=/run/share/kept/$1.
	[[ $KERNEL != debug ]] || export GUIDED=1
	[[ $1 != ipv6 ]] || use_ipv6
	[[ $1 != loop ]] || ends=on_one_device
	$ends fuzz "@(${targets// /|})" || { grep -Hos '^[^ ]*' "$KEPT"*.input; false; }
)
