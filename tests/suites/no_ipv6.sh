# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# A kernel that was booted without IPv6, so that many of that protocol's tables do not exist.

needs_boot ipv6.disable=1
in_brief iwarp

ipv4_pair() {
	keel_only "rxe cannot make its IPv6 socket"
	net_pair
	ip_at a "addr add $ADDR_A/24 dev va" 'link set va up'
	ip_at b "addr add $ADDR_B/24 dev vb" 'link set vb up'
	wait_for link_running a va
	add_device a ra va
	add_device b rb vb
}

test_roce() {
	ipv4_pair
	default_gids_connect
	rping_ends
	resolves 'fe80::1%va' failed_step=source
	resolves 2001:db8::2 failed_step=route

	# A new MAC is announced for each GID that a QP may be using.
	spawn a ibv_ud_pingpong -d ra -g 0
	wait_listening $! "$PORT"
	ip_at a 'link set va address 02:00:00:00:00:01' 'link set va address 02:00:00:00:00:02'
	slay $!
	default_gids_connect
}

test_iwarp() {
	LINK_TYPE=siw ipv4_pair
	LINK_TYPE=siw rping_ends
}
