# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# Traffic whose every byte is checked, and the network that it runs on.
#
#   namespace a                                      namespace b
#   ra (RoCE)  on va  192.0.2.1     <-- veth -->     rb on vb  192.0.2.2
#   ia (iWARP) on wa  198.51.100.1  <-- veth -->     ib on wb  198.51.100.2

WORKLOADS=(
	rc rc a/ra/192.0.2.1 b/rb/192.0.2.2
	rc_local rc b/rb/192.0.2.2 b/rb/192.0.2.2
	ud ud a/ra/192.0.2.1 b/rb/192.0.2.2
	ru ru a/ra/2001:db8::1 b/rb/2001:db8::2
	roce_calls calls a/ra/2001:db8::1 b/rb/2001:db8::2
	iwarp stream a/ia/198.51.100.1 b/ib/198.51.100.2
	iwarp_calls calls a/ia/2001:db8:1::1 b/ib/2001:db8:1::2
	readers reader a/ra/192.0.2.1 b/ib/198.51.100.2
)

# build_link v|w DEVICE-PREFIX TYPE IPV4-PREFIX IPV6-PREFIX: make what is missing of it.
build_link() {
	local end host=0 fresh=''

	if ! ip -n a link show "$1a" &>/dev/null; then
		ip -n b link delete "$1b" 2>/dev/null || true
		ip link add "$1a" netns a type veth peer name "$1b" netns b

		# A delay keeps packets under way while things are taken from under them.
		((++LINKS_MADE % 3 == 0)) || fresh=delayed
	fi
	for end in a b; do
		host=$((host + 1))
		printf '%s\n' "addr replace $4$host/24 dev $1$end" "link set $1$end up" \
			"addr replace $5$host/64 dev $1$end nodad" | ip -n $end -batch -
		[[ -z $fresh ]] || tc -n $end qdisc add dev "$1$end" root netem delay 2ms reorder 10%
	done
	for end in a b; do
		has_device "$2$end" ||
			nsenter --net=/run/netns/$end rdma link add "$2$end" type "$3" netdev "$1$end"
		NS_A=a NS_B=b wait_for link_running $end "$1$end"

		# A question to the neighbour may be about to fail for want of earlier answers.
		ip -n $end neigh flush dev "$1$end" nud incomplete nud probe
	done
}

# repair [v|w]...: undo every disturbance, which has at most touched these links.
repair() {
	local end

	load_stack
	for end in a b; do
		[[ ! -e /run/netns/$end ]] || continue
		ip netns add $end
		ip -n $end link set lo up
		hasten_orphans $end
	done
	[[ $* != *v* ]] || build_link v r rxe 192.0.2. 2001:db8::
	[[ $* != *w* ]] || build_link w i siw 198.51.100. 2001:db8:1::
}

# tell COMMAND...: one of tests/programs/lib/session.c. Sets CUT to the answer.
# shellcheck disable=SC2034
tell() {
	echo "$*" >&"$TO_WORKLOADS" && read -ru "$FROM_WORKLOADS" CUT && return
	tail -n 40 /tmp/workloads.log
	fail "the workloads ended at '$*'"
}

start_workloads() {
	keel_only "rxe works only in the initial namespace"
	RANDOM=${SEED:-1} LINKS_MADE=0

	# Its scans in the background would stall every allocation. The last one finds as much.
	[[ $KERNEL != debug ]] || echo scan=off >/sys/kernel/debug/kmemleak
	repair v w
	rm -f /tmp/workloads.{in,out}
	mkfifo /tmp/workloads.{in,out}
	workloads "${WORKLOADS[@]}" </tmp/workloads.in >/tmp/workloads.out 2>/tmp/workloads.log &
	SUPERVISOR=$!
	exec {TO_WORKLOADS}>/tmp/workloads.in {FROM_WORKLOADS}</tmp/workloads.out
	trap '' PIPE
	tell calm
}

# stop_workloads BYTES CUTS: each must have verified more bytes, and been cut as often.
stop_workloads() {
	local name bytes cut count=0

	exec {TO_WORKLOADS}>&-
	while read -ru "$FROM_WORKLOADS" name bytes cut; do
		echo "$name: $bytes bytes verified, cut short $cut times"
		expect_gt "the bytes of $name" "$bytes" "$1"
		((cut >= $2)) || fail "$name was cut short $cut times, expected $2"
		count=$((count + 4))
	done
	reap "$SUPERVISOR" || { tail -n 40 /tmp/workloads.log; return 1; }
	expect_eq 'the words for the workloads that reported' $count ${#WORKLOADS[@]}
}
