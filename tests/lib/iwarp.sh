# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# iWARP devices, and the port mapper's daemon.

# Makes the topologies add iWARP devices.
use_iwarp() {
	# shellcheck disable=SC2034
	LINK_TYPE=siw
	[[ $STACK == keel ]] || load_module siw
}

# iwarp_on TOPOLOGY...
iwarp_on() {
	keel_only "siw and its port mapper work only in the initial namespace"
	use_iwarp
	"$@"
}

# set_iwarp PARAMETER VALUE: until the end of the test.
set_iwarp() {
	local file=/sys/module/keel_iwarp/parameters/$1

	[[ -s /run/keel/deferred && $(</run/keel/deferred) == *"$file"* ]] ||
		defer eval "echo $(<"$file") >$file"
	echo "$2" >"$file"
}

# has_daemon a|b
has_daemon() {
	[[ $("$1" keelctl portmap 2>/dev/null) == *'daemon_version 4'* ]]
}

# start_iwpmd a|b: its pid is IWPMD_A or IWPMD_B.
start_iwpmd() {
	spawn "$1" iwpmd --systemd
	printf -v "IWPMD_${1^}" %d $!
	wait_for has_daemon "$1"
}

# restart_iwpmd a|b
restart_iwpmd() {
	local pid=IWPMD_${1^}

	slay "${!pid}"
	start_iwpmd "$1"
}

# portmap_counter a|b NAME
portmap_counter() {
	[[ $("$1" keelctl portmap) =~ \ $2\ ([0-9]+) ]] && echo "${BASH_REMATCH[1]}"
}

# two_devices TYPE TYPE: each end of the veth pair gets one of each, in this order.
two_devices() {
	local end type

	net_pair
	link_up va vb
	for end in a b; do
		for type; do
			LINK_TYPE=$type add_device $end "$type$end" v$end
		done
	done
	# shellcheck disable=SC2034
	DEV_A=rxea DEV_B=rxeb
}
