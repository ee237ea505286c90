# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# The iWARP port mapper, with rdma-core's iwpmd and with a program in its place.

# shellcheck source=tests/programs/lib/ends.sh
. /keel/tests/programs/lib/ends.sh

in_brief all_cases

iwarp_pair() {
	iwarp_on topo_pair
	set_iwarp port_map "$1"
}

test_all_cases() {
	iwarp_pair 0
	between_ends portmap
	use_ipv6
	between_ends portmap both_versions
}

traffic_survives_restarts() {
	local frames

	start_cm_flood
	restart_iwpmd a
	restart_iwpmd b
	expect_gt 'mappings replayed' "$(portmap_counter b replayed)" 0
	frames=$(counter rb rcvd_frames)
	wait_for eval "((\$(counter rb rcvd_frames) > $frames + 16))"
	slay "$CLIENT" "$SERVER"
}

# The daemon comes after the listener, and leaves the ports to the provider.
test_unmapped() {
	iwarp_pair 0
	rping_server "$ADDR_B" -P
	start_iwpmd a
	start_iwpmd b
	expect_match "$(b keelctl portmap)" 'local_port 7174 mapped_local [^ ]+ mapped_local_port 7174'
	cm_client rping -c -a "$ADDR_B" -C 5 -V
	reap "$CLIENT"
	wait_for eval "((\$(portmap_counter b stored) == 1))"
	slay "$SERVER"
	between_ends iwarp one_port_for_two_connections
	traffic_survives_restarts
	expect_eq "the kernel's log" "$(dmesg | grep -ciE 'keel|netlink')" 0
}

# While an iWARP listener waits for its port, RoCE connects as ever.
test_stopped_daemon() {
	local listener

	iwarp_pair 1
	start_iwpmd b
	kill -STOP "$IWPMD_B"
	spawn b rping -s -a "$ADDR_B"
	listener=$!
	wait_for eval "((\$(portmap_counter b requests) == 1))"

	ip_at a 'link add d0 up type dummy' 'address add 198.51.100.1/24 dev d0'
	LINK_TYPE=rxe add_device a soft d0
	LINK_TYPE=rxe NS_B=a DEV_A=soft DEV_B=soft ADDR_B=198.51.100.1 rping_ends
	slay $listener "$IWPMD_B"
}

# The server learns the client's own port, which the wire never shows.
test_mapped() {
	local out ports capture

	iwarp_pair 1
	start_iwpmd a
	start_iwpmd b
	spawn a tcpdump -lni va --immediate-mode 'tcp[tcpflags] & tcp-push != 0' >/tmp/wire 2>&1
	capture=$!
	wait_for file_has /tmp/wire 'listening on'
	out=$(between_ends iwarp peer_address)
	expect_match "$out" 'client port ([0-9]+), server port ([0-9]+)'
	ports="$ADDR_A\\.${BASH_REMATCH[1]}[ :]|$ADDR_B\\.${BASH_REMATCH[2]}[ :]"
	wait_for file_has /tmp/wire "$ADDR_A\\.[0-9]+ > $ADDR_B\\.[0-9]+:.*length 24"
	slay $capture
	cat /tmp/wire
	not file_has /tmp/wire "$ports"
	out=$(b keelctl -j portmap)
	expect_members "$out" stored=1 consumed=1 purged=0
	expect_eq records "$(jq length <<<"$out")" 1

	# A new daemon learns of a listener that is mapped already.
	rping_server "$ADDR6_B"
	restart_iwpmd b
	ADDR_B=$ADDR6_B rping_client
	expect_members "$(b keelctl -j portmap)" consumed=2 errors=0
	cm_perftest read_bw -n 20 -s 4096
	traffic_survives_restarts
}
