# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# Programs that connect with rdma_cm, and the resolver's answers.

# spawn_in_vrf a|b COMMAND...: like spawn, and in the VRF of that end if it has one.
spawn_in_vrf() {
	local vrf=VRF_${1^}

	# shellcheck disable=SC2086
	spawn "$1" ${!vrf:+ip vrf exec ${!vrf}} "${@:2}"
}

# cm_listening PID: does the process, which is at end b, have an rdma_cm listener?
cm_listening() {
	[[ $(${NS_B:+nsenter --net=/run/netns/$NS_B} rdma resource show cm_id) =~ \
		state\ LISTEN[^$'\n']*\ pid\ $1\  ]]
}

# cm_server COMMAND...: start it at b as SERVER, writing to /tmp/b.out, and wait until it listens.
cm_server() {
	spawn_in_vrf b "$@" >/tmp/b.out 2>&1
	SERVER=$!
	wait_for eval "exited $SERVER || cm_listening $SERVER"
	! exited $SERVER || fail "the server ended before it listened: $(</tmp/b.out)"
}

# cm_client COMMAND...: start it at a as CLIENT, writing to /tmp/a.out.
cm_client() {
	spawn_in_vrf a "$@" >/tmp/a.out 2>&1
	CLIENT=$!
}

# read_counter VARIABLE DEVICE NAME: like counter, without starting a process.
read_counter() {
	read -r "$1" <"/sys/class/infiniband/$2/ports/1/hw_counters/$3"
}

# rping_server ADDRESS [OPTION...], rping_client [OPTION...]: the second waits for both to end.
rping_server() {
	cm_server rping -s -a "$1" -C 5 -V "${@:2}"
}

rping_client() {
	cm_client rping -c -a "$ADDR_B" -C 5 -V -v "$@"
	finish_both
	expect_match "$(</tmp/a.out)" 'ping data: rdma-ping-4:'
}

# rping_ends [CLIENT-OPTION...]: rping from a to b, with the data checked. It must go through
# DEV_A and DEV_B, and if those are two devices, over the wire.
rping_ends() {
	local names=("$DEV_A sent_pkts" "$DEV_B rcvd_pkts") before=() after i

	[[ $DEV_A != "$DEV_B" ]] || names=("$DEV_A local_copies")
	[[ ${LINK_TYPE-} != siw ]] || names=("$DEV_A sent_frames" "$DEV_B rcvd_frames")
	[[ $STACK == keel ]] && has_device "$DEV_A" || names=()
	for i in "${!names[@]}"; do
		read_counter "before[$i]" "${names[i]% *}" "${names[i]#* }"
	done
	rping_server "$ADDR_B"
	rping_client "$@"

	# Connecting alone takes at most a few packets.
	for i in "${!names[@]}"; do
		read_counter after "${names[i]% *}" "${names[i]#* }"
		expect_gt "${names[i]}" "$after" $((before[i] + 9))
	done
}

# start_cm_perftest write_bw|read_lat|... [OPTION...]: connected by rdma_cm.
# The server listens for the second connection only after it has told the client to make it.
# A client that wins that race is rightly rejected, and crashes as it tries again.
start_cm_perftest() {
	for _ in 1 2 3 4 5; do
		cm_server "ib_$1" -d "$DEV_B" -R -F "${@:2}"
		cm_client stdbuf -oL "ib_$1" -d "$DEV_A" -R -F "${@:2}" "$ADDR_B"
		wait_for eval "exited $CLIENT || file_has /tmp/a.out 'remote address|_REJECTED'"
		file_has /tmp/a.out RDMA_CM_EVENT_REJECTED || return 0
		slay "$CLIENT" "$SERVER"
	done
	fail "perftest was rejected every time: $(</tmp/a.out)"
}

cm_perftest() {
	start_cm_perftest "$@"
	finish_both
	check_perftest "$(</tmp/a.out)"
}

# Like start_flood, for iWARP.
start_cm_flood() {
	local before

	before=$(counter "$DEV_B" rcvd_frames)
	start_cm_perftest write_bw -t 8 -s 8192 -D 3600
	wait_for eval "((\$(counter $DEV_B rcvd_frames) > $before + 200))"
}

# cmtime_burst COUNT: that many connections at once.
cmtime_burst() {
	cm_server cmtime -b "$ADDR_B" -c "$1"
	cm_client cmtime -s "$ADDR_B" -c "$1" -t 60000
	finish_cmtime
}

finish_cmtime() {
	reap "$CLIENT"
	cat /tmp/a.out
	not file_has /tmp/a.out 'error|failure'
	expect_match "$(</tmp/a.out)" 'disconnect +:'
}

# rping_fails EVENT STATUS RPING-OPTION...: a client must end with this event.
rping_fails() {
	cm_client rping -c -C 1 "${@:3}"
	not reap $CLIENT
	expect_match "$(</tmp/a.out)" "RDMA_CM_EVENT_$1, error $2"$'($|\n)'
}

# expect_members JSON KEY=VALUE...: of a flat object. An empty value says that the key is absent.
expect_members() {
	local member actual

	for member in "${@:2}"; do
		actual=''
		[[ ! $1 =~ \""${member%%=*}"\":(\"([^\"]*)\"|([0-9]+)) ]] ||
			actual=${BASH_REMATCH[2]}${BASH_REMATCH[3]}
		expect_eq "${member%%=*} in $1" "$actual" "${member#*=}" || return
	done
}

# resolves 'DST [from SRC]' KEY=VALUE...: what "keelctl resolve" must say at a, and in its VRF.
# The answer is left in ANSWER. With failed_step among the keys, the command must fail.
resolves() {
	local status=0 expected=0

	[[ $* != *failed_step=* ]] || expected=2
	# shellcheck disable=SC2086
	ANSWER=$(a keelctl -j resolve $1 ${VRF_A:+vrf $VRF_A}) || status=$?
	echo "$ANSWER"
	expect_members "$ANSWER" "${@:2}"
	expect_eq "keelctl's status" $status $expected
}

# mac_of a|b NETDEV
mac_of() {
	[[ $(ip_at "$1" "link show dev $2") =~ link/ether\ ([0-9a-f:]+) ]] && echo "${BASH_REMATCH[1]}"
}

# fabric_pingpong PROVIDER ENDPOINT-TYPE: libfabric's ping-pong, with the data checked.
fabric_pingpong() {
	local options=(-p "$1" -e "$2" -I 5 -S 4096 -c)
	local -x FI_PROVIDER=verbs,ofi_rxm

	spawn b fi_pingpong "${options[@]}" -d "$DEV_B" -B "$PORT" >/tmp/b.out 2>&1
	SERVER=$!
	wait_listening $SERVER "$PORT" || { cat /tmp/b.out; return 1; }
	cm_client fi_pingpong "${options[@]}" -d "$DEV_A" -P "$PORT" "$TCP_ADDR"
	finish_both
	expect_match "$(</tmp/a.out)" $'\n4k +5 +=5 '
}
