# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# Paths that follow the network, the order of packets, lost answers, ECN, and what is on the wire.
# Nothing here depends on a rate or a time: the suite "congestion" has those.

# shellcheck source=tests/lib/paths.sh
. /keel/tests/lib/paths.sh
# shellcheck source=tests/programs/lib/ends.sh
. /keel/tests/programs/lib/ends.sh

in_brief follows.own_mac.ipv6
in_full_only 'follows.!(route.ipv4|own_mac.ipv6)' 'fresh.!(ud.ipv4|write.ipv6)' \
	transmit_queues.ipv6 marks.ipv6 'job_table.*' vlan_priority.parent

neighbour_is() {
	[[ $(ip -n a neigh show "$ADDR_B" dev va) == *" $1"* ]]
}

# fresh FAMILY KIND: traffic makes the kernel check a neighbour, and find it again once it is gone.
fresh() {
	topo_bridged
	use_family "$1"
	set_sysctls a net.ipv{4,6}.neigh.va.delay_first_probe_time=0
	light_traffic "$2"
	ip_at a "neigh change $ADDR_B dev va nud stale"
	wait_for neighbour_is REACHABLE
	ip_at a "neigh delete $ADDR_B dev va"
	wait_for neighbour_is REACHABLE
	finish_flows
}

job_has_mac() {
	[[ $(ip netns exec a keelctl job show 9 2>&1) == *" mac $1" ]]
}

# job_table FAMILY: an entry shows where a packet would go now, even if the job sends none.
job_table() {
	prepare_gateway_mac
	use_family "$1"
	echo "$ADDR_B" >/tmp/peers
	spawn a keelctl job run --id 9 --peers /tmp/peers -- sleep infinity
	wait_for job_has_mac "$(mac_of g1 ga)"
	change_gateway_mac
	wait_for job_has_mac "$(mac_of g1 ga)"

	route_by 2
	wait_for a ping -qc1 -W1 "$ADDR_B"
	wait_for job_has_mac "$(mac_of g2 ga)"
}

# two_queues a|b: CPU 0 sends by one queue and CPU 1, which receives everything, by the other.
two_queues() {
	"$1" tc -batch - <<-END
		qdisc add dev v$1 root handle 1: mq
		qdisc add dev v$1 parent 1:1 netem rate 10mbit limit 100000
		qdisc add dev v$1 parent 1:2 netem rate 10mbit limit 100000
	END
	"$1" sh -ec "cd /sys/class/net/v$1/queues
		echo 1 >tx-0/xps_cpus; echo 2 >tx-1/xps_cpus
		echo 2 >rx-0/rps_cpus; echo 2 >rx-1/rps_cpus"
}

# transmit_queues FAMILY: a post sends from CPU 0, and an acknowledgement sends more from CPU 1.
# The link loses nothing, so a packet out of sequence has passed another. A busy host can only
# cause duplicates, which have another counter.
transmit_queues() {
	local queues='numtxqueues 2 numrxqueues 2' device

	keel_only "on 6.12 rxe works only in the initial namespace"
	ip_at a 'netns add a' 'netns add b' "link add va netns a $queues type veth peer name vb netns b $queues"
	NS_A=a NS_B=b
	set_ends ra rb 192.0.2.1 192.0.2.2 2001:db8::1 2001:db8::2
	link_up va vb
	add_device a ra va
	add_device b rb vb
	use_family "$1"
	two_queues a
	two_queues b
	taskset -p 1 $BASHPID
	run_flows --warm-up 0 --time 1500 --size 262144 --depth 1 write
	run_flows --warm-up 0 --time 1500 --size 262144 --depth 2 send read
	for device in ra rb; do
		expect_eq "out_of_seq_request of $device" "$(counter $device out_of_seq_request)" 0
	done
}

# mark_all a|b: every packet that comes in with ECT is marked, as by a queue that is always long.
mark_all() {
	"$1" nft 'table inet keel { chain in { type filter hook prerouting priority raw;
		ip ecn ect0 ip ecn set ce; ip6 ecn ect0 ip6 ecn set ce; }; }'
}

# grows_by_marks KIND DEVICE:COUNTER...
grows_by_marks() {
	local -A before=()
	local name

	for name in "${@:2}"; do
		before[$name]=$(counter "${name%:*}" "${name#*:}")
	done
	run_flows --warm-up 0 --time 100 --size 4096 --tclass 106 "$1"
	for name in "${@:2}"; do
		expect_gt "$name after $1" "$(counter "${name%:*}" "${name#*:}")" "${before[$name]}"
	done
}

# marks FAMILY: only those who react claim ECT, only if asked to, and each mark gets back to them.
marks() {
	local kind

	topo_bridged
	use_family "$1"
	shape netem delay 1ms
	mark_all b
	run_flows --warm-up 0 --time 100 --size 4096 --tclass 104 "${ALL_KINDS[@]}"
	run_flows --warm-up 0 --time 100 --size 4096 --tclass 106 uc ud
	expect_eq 'the marks' "$(counter rb np_ecn_marked_roce_packets)" 0
	for kind in write ru_write; do
		grows_by_marks $kind rb:np_ecn_marked_roce_packets rb:np_cnp_sent ra:rp_cnp_handled
	done
	for kind in read ru_read; do
		grows_by_marks $kind rb:np_ecn_marked_roce_packets
	done
}

# on_the_wire FAMILY
on_the_wire() {
	keel_only "rxe differs from the cards in several of these"
	topo_pair
	use_family "$1"
	between_ends on_wire '!(vlan_*|lost_*|unsignalled)'
}

# vlan_priority parent|upper
vlan_priority() {
	keel_only "rxe ignores the service level"
	topo_upper vlan "$1"
	between_ends on_wire vlan_priority
	use_ipv6
	between_ends on_wire vlan_priority
}

for family in ipv4 ipv6; do
	for change in "${CHANGES[@]}"; do
		add_test "follows.$change.$family" follows $family "$change" "${ALL_KINDS[@]}"
	done
	for kind in write read uc ud ru_write; do
		add_test "fresh.$kind.$family" fresh $family $kind
	done
	for name in job_table transmit_queues marks on_the_wire; do
		add_test "$name.$family" $name $family
	done
done
add_test vlan_priority.parent vlan_priority parent
add_test vlan_priority.upper vlan_priority upper

test_unsignalled() {
	topo_pair
	between_ends on_wire unsignalled
	netem delay 2ms
	between_ends on_wire unsignalled
}

test_lost_nak() {
	local name

	keel_only "rxe says nothing more once its QP has failed"
	topo_pair
	for name in lost_nak lost_read_data; do
		a nft 'table inet keel { chain in { type filter hook prerouting priority raw; }; }'
		between_ends on_wire $name
	done
}
