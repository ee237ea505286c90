# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# This guest against one that runs the in-tree rxe, in both roles.

needs_peer
in_brief server.ipv6
in_full_only client.ipv6 server.ipv4 server.stock_programs

# shellcheck source=tests/lib/verbs-peer.sh
. /keel/tests/lib/verbs-peer.sh

# Send, write, read and atomics, as far as each transport has them.
verified() {
	local transport

	for transport in rc uc ud; do
		exchange "$1" -g transfer -t $transport
	done
}

stock_programs() {
	exchange 4 -g ibv_rc_pingpong -c -e -n 20
	check_pingpong "$OUTPUT"
	exchange 4 -x ib_write_bw -F -n 20
	check_perftest "$OUTPUT"
	# Series of unsignalled writes, with pauses between them.
	exchange 4 -x ib_write_bw -F -s 64 -n 500 -Q 125 --rate_limit_type SW --rate_units p \
		--rate_limit 500 --burst_size 100 -t 256
	check_perftest "$OUTPUT"
}

# rxe serves a repeated read only if it lies within a request that it has seen.
congested() {
	local link=(netem rate 20mbit limit 24 loss 1%)

	defer tc qdisc delete dev eth0 root
	peer defer tc qdisc delete dev eth0 root
	tc qdisc add dev eth0 root "${link[@]}"
	peer tc qdisc add dev eth0 root "${link[@]}"
	exchange 4 -g transfer -t rc
	exchange 4 -x ib_read_bw -F -s 262144 -n 5 -o 1 -u 18
	check_perftest "$OUTPUT"
	exchange 4 -x ib_write_bw -F -s 16384 -n 5 -q 16 -u 18
	check_perftest "$OUTPUT"
}

# Of the guests' kernels, only the newest has an rxe that pages on demand.
on_demand() {
	local verb

	for verb in write read send; do
		exchange 4 -x "ib_${verb}_bw" -F -n 20 --odp
		check_perftest "$OUTPUT"
	done
}

add_test client.congested as client congested
for role in client server; do
	add_test $role.ipv4 as $role verified 4
	add_test $role.ipv6 as $role verified 6
	add_test $role.stock_programs as $role stock_programs
	[[ $KERNEL != newest ]] || add_test $role.on_demand as $role on_demand
done
