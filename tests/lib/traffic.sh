# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# Client and server programs, run between the ends of a topology.

# The TCP port on which all of them swap QP numbers.
PORT=18515

# end_options a|b GID-OPTION: print the options that choose the device and GID of an end.
end_options() {
	local dev=DEV_${1^} addr=ADDR_${1^} index

	index=$(gid_index "${!dev}" "${!addr}") || fail "${!dev} has no GID for ${!addr}" || return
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

# The programs exit with 0 even when the data is wrong.
check_pingpong() {
	[[ $1 != *'invalid data'* ]] || fail "the data was corrupted" || return
	expect_match "$1" 'iters in .*iters in '
}

# perftest write_bw|read_lat|... [OPTION...]
perftest() {
	start_both -x "ib_$1" -F "${@:2}" && finish_both && check_perftest "$(</tmp/a.out)"
}

# A run that worked ends with a row of figures.
check_perftest() {
	expect_match "$1" $'\n +[0-9]+ +[0-9]+[ \t]+[0-9.]+'
}

# transfer rc|uc|ud [OPTION...]: every operation of the transport, with every byte checked.
transfer() {
	start_both -g transfer -t "$@" && finish_both
}
