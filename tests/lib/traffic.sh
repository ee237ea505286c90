# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# Client and server programs, run between the ends of a topology.

# The TCP port on which all of them swap QP numbers.
PORT=18515

# end_options a|b GID-OPTION: print the options that choose the device and GID of an end.
end_options() {
	local dev=DEV_${1^} addr=ADDR_${1^} index

	if has_device "${!dev}"; then
		index=$(gid_index "${!dev}" "${!addr}")
	else
		index=$(within "$1" gid_index "${!dev}" "${!addr}")
	fi || fail "${!dev} has no GID for ${!addr}" || return
	echo "-d ${!dev} $2 $index"
}

# start_end a|b GID-OPTION PROGRAM ARGUMENT...: start the client (a) or the server (b) in the
# background, writing to /tmp/a.out or /tmp/b.out. Sets CLIENT or SERVER to its pid.
start_end() {
	local options

	options=$(end_options "$1" "$2") || return
	# shellcheck disable=SC2086
	if [[ $1 == b ]]; then
		spawn b "$3" $options "${@:4}" >/tmp/b.out 2>&1
		SERVER=$!
		wait_listening $SERVER $PORT || { cat /tmp/b.out; return 1; }
	else
		# Only the verbs traffic is under test, so TCP always takes IPv4.
		spawn a "$3" $options "${@:4}" "$TCP_ADDR" >/tmp/a.out 2>&1
		CLIENT=$!
	fi
}

# start_both GID-OPTION PROGRAM ARGUMENT...
start_both() {
	start_end b "$@" && start_end a "$@"
}

# Wait for both ends, show what they wrote, and fail unless both succeeded.
finish_both() {
	local status=0

	{ reap "$CLIENT" && reap "$SERVER"; } || status=$?
	printf '%s\n' "$(</tmp/b.out)" "$(</tmp/a.out)"
	((status == 0)) || fail "an end exited with status $status"
}

# pingpong rc|uc|ud|srq [OPTION...]
pingpong() {
	start_both -g "ibv_$1_pingpong" -c -n 20 "${@:2}" && finish_both &&
		check_pingpong "$(</tmp/a.out)$(</tmp/b.out)"
}

# What programs do when nobody has chosen a GID for them. On either stack a card's GID 0 is of
# RoCE v1, which a software device does not speak.
default_gids_connect() {
	local gid_a=0

	[[ -z $CARD || $DEV_B != soft ]] || gid_a=1
	spawn b ibv_rc_pingpong -d "$DEV_B" -g 0 -c -n 20 >/tmp/b.out 2>&1
	SERVER=$!
	wait_listening $SERVER "$PORT"
	spawn a ibv_rc_pingpong -d "$DEV_A" -g $gid_a -c -n 20 "$TCP_ADDR" >/tmp/a.out 2>&1
	CLIENT=$!
	finish_both
	check_pingpong "$(</tmp/a.out)$(</tmp/b.out)"
}

# The programs exit with 0 even when the data is wrong.
check_pingpong() {
	[[ $1 != *'invalid data'* ]] || fail "the data was corrupted" || return
	expect_match "$1" 'iters in .*iters in '
}

# perftest write_bw|read_lat|... [OPTION...]
perftest() {
	start_both -x "ib_$1" -F "${@:2}" && finish_both && check_perftest "$(</tmp/a.out)"
}

# A run that worked ends with a row of figures. On a busy host perftest fails to
# calibrate its clock, so only the size and the count are sure to be numbers.
check_perftest() {
	expect_match "$1" $'\n +[0-9]+ +[1-9][0-9]*[ \t]'
}

# move_data rc|uc|ud [OPTION...]: every operation of the transport, with every byte checked.
move_data() {
	start_both -g transfer ${NO_ATOMICS:+-A} -t "$@" && finish_both
}

# Leave a connected pair of RC QPs in the stopped processes CLIENT and SERVER.
hold_connection() {
	start_both -g ibv_rc_pingpong -e -n 1000000000
	wait_for qp_ready "$CLIENT" a
	wait_for qp_ready "$SERVER" b
	kill -STOP "$CLIENT" "$SERVER"
	wait_for stopped "$CLIENT"
	wait_for stopped "$SERVER"
}

# qp_ready PID a|b: does the process have a QP that may send?
qp_ready() {
	[[ $("$2" rdma resource show qp pid "$1" 2>/dev/null) == *'state RTS'* ]]
}

# Start RDMA writes that go on until CLIENT and SERVER are killed, and wait for the first ones.
start_flood() {
	local before

	before=$(packets_moved)
	start_both -x ib_write_bw -F -t 8 -s 8192 -D 3600 "$@"
	wait_for eval "((\$(packets_moved) > $before + 16))"
}

packets_moved() {
	local n

	n=$(counter "$DEV_B" rcvd_pkts)
	[[ $STACK != keel ]] || n=$((n + $(counter "$DEV_B" local_copies)))
	echo "$n"
}

# watch_events a|b DEVICE: log asynchronous events to /tmp/events from the process WATCHER.
watch_events() {
	: >/tmp/events
	spawn "$1" ibv_asyncwatch -d "$2" >/tmp/events
	# shellcheck disable=SC2034
	WATCHER=$!
	wait_for file_has /tmp/events 'async event FD'
}
