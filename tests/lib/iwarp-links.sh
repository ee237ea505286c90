# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# Running tests/programs/iwarp_links.c on the networks of links.sh. A suite sources this itself.

# shellcheck source=tests/programs/lib/ends.sh
. /keel/tests/programs/lib/ends.sh

# The seconds for which a peer may stall, and an outage that TCP only just outlives. The real
# clock has no time for the default of tcp_retries2.
if [[ $CLOCK == virtual ]]; then
	TCP_RETRIES=15 STALL_LIMIT=1044 LONG_OUTAGE=700
else
	# shellcheck disable=SC2034
	TCP_RETRIES=6 STALL_LIMIT=51 LONG_OUTAGE=10
fi
export STALL_LIMIT

# iwarp_network 4|6 TOPOLOGY
iwarp_network() {
	iwarp_on "$2"
	[[ $1 == 4 ]] || use_ipv6
	a sysctl -qw net.ipv4.tcp_retries2=$TCP_RETRIES
	b sysctl -qw net.ipv4.tcp_retries2=$TCP_RETRIES
}

# iwarp_case CASE SECONDS BREAK MEND: run it, and add what it prints to the figures.
iwarp_case() {
	DURATION=$2 BREAK=$3 MEND=$4 between_ends iwarp_links "$1" | tee -a /tmp/figures
}

# across_outage 4|6 CASE SECONDS: the bridge drops everything for that long, and tells nobody.
across_outage() {
	: >/tmp/figures
	iwarp_network "$1" topo_bridged
	shape netem delay 1ms rate 20mbit
	iwarp_case "$2" "$3" 'ip -n net link set pb nomaster' 'ip -n net link set pb master lan'
}

# TCP doubles its time-out, so two flows that began a moment apart can resume a factor of two apart.
expect_pause_like_tcp() {
	[[ $CLOCK == virtual ]] || return 0
	expect_gt 'twice the pause of TCP' $((2 * $(figure tcp pause_ms) + 1000)) \
		"$(figure iwarp pause_ms)"
}

# outage 4|6 SECONDS
outage() {
	across_outage "$1" disturbance "$2"
	expect_gt 'the pause' "$(figure iwarp pause_ms)" $(($2 * 1000 - 1000))
	expect_pause_like_tcp
}

# congestion 4|6 SECONDS: 64 connections on a link that gives each 78 kbit/s.
congestion() {
	local name slow='' fast='' port

	: >/tmp/figures
	iwarp_network "$1" topo_bridged
	a sysctl -qw net.ipv4.tcp_retries2=15
	b sysctl -qw net.ipv4.tcp_retries2=15
	for port in pa pb; do
		slow+="tc -n net qdisc add dev $port root tbf rate 5mbit burst 8k limit 32k && "
		fast+="tc -n net qdisc del dev $port root && "
	done
	for name in congestion congestion_of_tcp; do
		STALL_LIMIT=1044 iwarp_case $name "$2" "$slow true" "$fast true"
	done
	[[ $CLOCK != virtual ]] ||
		expect_gt kbit/s "$(figure iwarp kbit)" $(($(figure tcp kbit) * 8 / 10))
}

# change 4|6 BREAK [MEND]: the path through a router changes, in two steps that are 2 s apart.
change() {
	: >/tmp/figures
	iwarp_network "$1" topo_routed
	ip netns exec g1 sysctl -qw net.ipv4.conf.all.arp_notify=1 \
		net.ipv6.conf.g{a,b}.ndisc_notify=1
	iwarp_case disturbance 2 "$2" "${3-true}"
	expect_pause_like_tcp
}

# route_moves 4|6: to the second router, and then the first goes.
route_moves() {
	change "$1" "bash -c '. /keel/tests/lib/lib.sh && NS_A=a NS_B=b route_by 2'" \
		'ip -n g1 link delete ga && ip -n g1 link delete gb'
}

# lose_handshake 4|6 SECONDS a|b MATCH WHO: that end drops the segments that match, and the
# handshake gets only as far as WHO until that stops.
lose_handshake() {
	local nft="ip netns exec $3 nft"

	: >/tmp/figures
	iwarp_network "$1" topo_bridged
	iwarp_case handshake "$2" "$nft 'table inet lossy { chain input {
		type filter hook input priority 0; meta l4proto tcp $4 drop; }; }'" \
		"$nft delete table inet lossy"
	expect_match "$(</tmp/figures)" "reached $5"
}

# capture SIZE: count the segments that begin in mid-frame.
capture() {
	: >/tmp/figures
	SIZE=$1 iwarp_case alignment 0 true true
}

expect_aligned() {
	capture "$1"
	expect_eq 'segments that begin in mid-frame' "$(figure segments misaligned)" 0
}

# aligned_link 4|6 MTU: TCP builds large packets at a, which are cut up as they leave it.
aligned_link() {
	iwarp_network "$1" topo_bridged
	ip_at a "link set va mtu $2 gso_max_segs 65535"
	ip_at b "link set vb mtu $2"
	ip -n net link set pa mtu "$2"
	ip -n net link set pb mtu "$2"
	a ethtool -K va tso off
	shape netem delay 1ms rate 100mbit
}
