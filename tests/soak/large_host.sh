# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# The cost of changing an address does not grow with the host.

needs_virtual_clock

CHANGES=200

# cost_of NETDEV ADDRESS: print the nanoseconds for adding it and deleting it again.
# Asking for a GID waits for the work that an IPv6 address has caused.
cost_of() {
	local start i

	for ((i = 0; i < CHANGES; i++)); do
		printf 'addr %s %s dev %s\n' add "$2" "$1" del "$2" "$1"
	done >/tmp/changes
	start=${EPOCHREALTIME/./}
	ip -batch /tmp/changes
	read -r _ </sys/class/infiniband/r0/ports/1/gids/0
	echo $(((${EPOCHREALTIME/./} - start) * 1000 / CHANGES))
}

CASES=('d0 198.51.100.1/32' 'br0 198.51.100.1/32' 'm0 198.51.100.1/32' 'bystander 198.51.100.1/32'
	'd0 2001:db8:9::1/128')

# measure ARRAY: the cost of each case, once the host has come to rest.
measure() {
	local -n costs=$1
	local i

	sleep 30
	for i in "${!CASES[@]}"; do
		# shellcheck disable=SC2086
		costs[i]=$(cost_of ${CASES[i]})
		echo "$1: ${CASES[i]}: ${costs[i]} ns"
	done
}

# Each of 250 pods has a macvlan of d0 and a veth pair to the bridge. The host has 250 more
# interfaces, and devices on 30 of them.
grow() {
	local i

	for ((i = 0; i < 250; i++)); do
		printf '%s\n' "netns add pod$i" "link add eth0 link d0 netns pod$i type macvlan" \
			"link add v$i master br0 type veth peer name eth1 netns pod$i" \
			"link add d$((i + 2)) type dummy"
	done | ip -batch -
	printf 'link add r%s type rxe netdev d%s\n' {2..31}{,} | rdma -b -
}

test_address_change() {
	local small=() large=() i

	keel_only "rxe has no GIDs for a bridge"
	ip_at a 'link add '{d0,d1,bystander}' up type dummy' 'link add m0 link d0 up type macvlan' \
		'link add br0 up type bridge' 'link set d1 master br0'
	add_device a r0 d0
	add_device a r1 d1
	measure small
	grow
	measure large
	for i in "${!CASES[@]}"; do
		((large[i] < small[i] * 11 / 10)) ||
			fail "${CASES[i]} costs ${large[i]} ns on the large host, and ${small[i]} on the small"
	done
}
