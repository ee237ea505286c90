# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# This guest against one that runs an earlier Keel, in both roles: a cluster is not upgraded
# all at once. That Keel has no congestion control, and its RU a span of 64 PSNs.

needs_peer_at 8bdfa54

# shellcheck source=tests/lib/verbs-peer.sh
. /keel/tests/lib/verbs-peer.sh

# shellcheck disable=SC2034
TEST_TIMEOUT=1200

# impair NETEM-PARAMETER...: what this guest sends.
impair() {
	defer tc qdisc delete dev eth0 root
	tc qdisc add dev eth0 root netem limit 10000 "$@"
}

# verify 4|6 OPTION...
verify() {
	# A run has four phases, in each of which the program itself notices a hang.
	PATIENCE=$((PATIENCE * 5)) exchange "$1" -g two_hosts "${@:2}"
	expect_match "$OUTPUT" 'every byte is right.*every byte is right'
}

clean_link() {
	verify 4 -t ru
	verify 6 -t ru -s 256 -k 0123456789abcdef
	verify 4 -t rc
	exchange 6 -g transfer -t rc
}

bad_link() {
	impair "$@"
	peer impair "$@"
	verify 4 -t ru -s 256
	verify 4 -t rc -s 256
	exchange 4 -g transfer -t rc
}

lossy_link() {
	bad_link loss 2% delay 1ms reorder 10%
	expect_gt 'the packets sent again' \
		$(($(counter re retransmitted_pkts) + $(peer counter re retransmitted_pkts))) 0
}

for role in client server; do
	add_test $role.clean as $role clean_link
	add_test $role.lossy as $role lossy_link
	add_test $role.long as $role bad_link delay 25ms
done
