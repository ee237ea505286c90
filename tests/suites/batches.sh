# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# Packets that go through the stack together, on links that pass a batch whole or cut it up.

# shellcheck source=tests/programs/lib/ends.sh
. /keel/tests/programs/lib/ends.sh

in_brief whole.ipv4 hand_built.ipv6 merged.ipv4 lists.ipv6
in_full_only whole.ipv6 merged.ipv6 'small_batches.*'

MESSAGES='@(long|short)_messages'

# Print how many packets end a has sent for each ten frames.
packets_in_ten_frames() {
	echo $((10 * $(counter ra sent_pkts) / $(a cat /sys/class/net/va/statistics/tx_packets)))
}

whole() {
	between_ends batches "@($MESSAGES|end_of_stream|bad_twin)"
	expect_gt 'the packets in ten frames' "$(packets_in_ten_frames)" 30
	between_ends batches '@(two_cpus|many_streams|mixed_streams)'
}

hand_built() {
	between_ends batches '@(damaged_segment|wrong_mtu|two_qps|datagrams|tiny_segments)'
}

# The switch's ports take no batch, like a wire. RU's packets then get a UDP checksum too.
cut_by_switch() {
	NS_A=net ip_at a 'link set pa gso_max_segs 1' 'link set pb gso_max_segs 1'
	between_ends batches "@($MESSAGES|capture_segments)"
	run_flows --warm-up 0 --time 200 --size 65536 ru_write ru_read
	expect_eq 'the bad trailers' $(($(counter ra drop_bad_icrc) + $(counter rb drop_bad_icrc))) 0
}

# The receiver puts together again what the switch has cut up, in pieces of its own choosing.
merged() {
	local end

	export MAY_REORDER=yes
	for end in a b; do
		ip netns exec net ethtool -K p$end tx off >/dev/null
		$end ethtool -K v$end gro on rx-udp-gro-forwarding on
	done
	between_ends batches "$MESSAGES"
	a ethtool -K va rx-gro-list on
	b ethtool -K vb rx-gro-list on
	between_ends batches "$MESSAGES"
}

# Two taps, which have queues like a NIC, with a program as the cable between them.
#
#   a: ra on va  <-- socat -->  vb, rb: b
topo_taps() {
	local tap=TUN,tun-type=tap,iff-no-pi

	modprobe tun
	net_pair
	ip_at a 'link del va' 'tuntap add va mode tap' 'link set va up'
	ip_at b 'tuntap add vb mode tap' 'link set vb up'
	spawn a socat UNIX-LISTEN:/tmp/tap,type=5,unlink-early $tap,tun-name=va
	spawn b socat UNIX-CONNECT:/tmp/tap,type=5,forever,interval=0.05 $tap,tun-name=vb
	link_up va vb
	add_device a ra va
	add_device b rb vb
}

# Only on its way into the queue is a list still one frame.
lists() {
	local event=/sys/kernel/tracing/events/net/net_dev_queue

	: >/sys/kernel/tracing/trace
	echo 'len > 2000' >$event/filter
	defer sh -c "echo 0 | tee $event/enable $event/filter"
	echo 1 >$event/enable
	between_ends batches "@($MESSAGES|capture_lists)"
	expect_gt 'the lists' "$(grep -c dev=va /sys/kernel/tracing/trace)" 10
	run_flows --warm-up 0 --time 200 --size 65536 ru_write ru_read
	expect_eq 'the bad trailers' $(($(counter ra drop_bad_icrc) + $(counter rb drop_bad_icrc))) 0
}

# Every packet gets the class that a rule gives it on its way out.
rewritten() {
	a nft 'table netdev keel { chain out { type filter hook egress device va priority 0;
		udp dport 4791 ip dscp set 26; }; }'
	b nft 'table netdev keel { chain in { type filter hook ingress device vb priority 0;
		udp dport 4791 ip dscp 26 counter; udp dport 4791 ip dscp != 26 counter; }; }'
	between_ends batches long_messages
	expect_match "$(b nft list table netdev keel)" 'packets [1-9].*packets 0 '
}

# An interface's own limits hold.
small_batches() {
	ip_at a 'link set va gso_max_segs 2'
	between_ends batches "$MESSAGES"
	expect_within 'the packets in ten frames' "$(packets_in_ten_frames)" 11 20
}

# on_link TOPOLOGY FAMILY FUNCTION
on_link() {
	keel_only "rxe sends no batches, and takes none"
	in_batches "topo_$1"
	use_family "$2"
	"$3"
}

for family in ipv4 ipv6; do
	for name in whole hand_built small_batches; do
		add_test $name.$family on_link pair $family $name
	done
	add_test cut.$family on_link bridged $family cut_by_switch
	add_test lists.$family on_link taps $family lists
	add_test merged.$family on_link bridged $family merged
done
# The test kernels have no such hooks.
[[ $KERNEL == @(debug|full) ]] || add_test rewritten on_link taps ipv4 rewritten
