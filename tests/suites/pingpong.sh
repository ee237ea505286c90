# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# rdma-core's pingpongs and a full check of the data, on one device and across a link.

in_brief single.verified
in_full_only single.events single.new_send_api single.ipv6 pair.polling

all_pingpongs() {
	local kind

	"topo_$1"
	for kind in rc uc ud srq; do
		pingpong $kind "${@:2}"
	done
}

new_send_api() {
	"topo_$1"
	pingpong rc -N
}

# Within a device data is copied; between two it must go as packets.
verified() {
	"topo_$1"
	move_data rc
	move_data uc
	move_data ud
	[[ $STACK == keel ]] || return 0
	if [[ $1 == single ]]; then
		expect_gt local_copies "$(counter r0 local_copies)" 0
	else
		expect_eq local_copies "$(counter ra local_copies)" 0
		expect_gt sent_pkts "$(counter ra sent_pkts)" 400
		expect_gt rcvd_pkts "$(counter rb rcvd_pkts)" 400
	fi
}

ipv6() {
	[[ $1 == single ]] || keel_only "rxe cannot cross a veth pair over IPv6"
	"topo_$1"
	use_ipv6
	pingpong rc
	pingpong ud
	move_data rc
}

for topology in single pair; do
	add_test $topology.polling all_pingpongs $topology
	add_test $topology.events all_pingpongs $topology -e
	add_test $topology.new_send_api new_send_api $topology
	add_test $topology.verified verified $topology
	add_test $topology.ipv6 ipv6 $topology
done
