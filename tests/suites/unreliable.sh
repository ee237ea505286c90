# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# UC, UD and multicast.

# shellcheck source=tests/programs/lib/ends.sh
. /keel/tests/programs/lib/ends.sh

in_brief all_cases

test_all_cases() {
	topo_pair
	on_both_paths unreliable '!(*_vlan)'
	use_ipv6
	on_one_device unreliable 'ud_@(sizes|header_and_reply|multicast)'

	# Within one namespace the in-tree stack sends IPv6 to its own MAC address.
	[[ $STACK == intree ]] || between_ends unreliable 'ud_@(sizes|header_and_reply|multicast)'
}

test_many_vlans() {
	local i lines=()

	topo_single
	for i in {1..9}; do
		lines+=("link add link d0 name v$i up type vlan id $i" "address add 10.0.$i.1/24 dev v$i")
	done
	ip_at a "${lines[@]}"
	VLANS=9 on_one_device unreliable ud_group_on_every_vlan
}
