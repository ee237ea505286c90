# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# Start traffic, kill an end in mid-run, take everything away, unload. The runner looks for
# hung tasks and held references after each test, and loads the modules again.

# teardown rxe|siw pair|single SERVER|CLIENT devices|netdevs|modules
teardown() {
	local moved=packets_moved before

	keel_only "the in-tree stack waits for the end that is left"
	[[ $1 == rxe ]] || moved="counter \$DEV_B rcvd_frames"
	LINK_TYPE=$1 "topo_$2"
	start_cm_perftest send_bw -D 3600
	before=$(eval "$moved")
	wait_for eval "exited ${!3} || ((\$($moved) > $before + 32))"
	! exited "${!3}" || fail "the run ended before the kill: $(cat /tmp/{a,b}.out)"
	slay "${!3}"

	case $4 in
	devices)
		rdma link delete "$DEV_B"
		[[ $DEV_A == "$DEV_B" ]] || rdma link delete "$DEV_A"
		;;
	netdevs) a ip link delete "$(<"/sys/class/infiniband/$DEV_A/parent")" ;;
	modules) rmmod keel_roce keel_iwarp ;;
	esac
	wait_for no_devices
	slay "$CLIENT" "$SERVER"
	[[ $4 == modules ]] || rmmod keel_roce keel_iwarp
	rmmod keel_soft
	wait_for rmmod keel_core

	# This would wait for ever for a reference that had been left behind.
	[[ $2 != pair || $4 == netdevs ]] || a ip link delete va
}
