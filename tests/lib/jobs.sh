# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# Four hosts for jobs to run on.

#   namespace n0 .. n3                        the initial namespace
#   device r0 .. r3 on v0 .. v3  <-- veth -->  p0 .. p3 in the bridge "switch"
#   192.0.2.1 .. 4, 2001:db8::1 .. 4
topo_four() {
	local lines=('link add switch up type bridge') i

	keel_only "the in-tree stack has no jobs"
	for i in 0 1 2 3; do
		lines+=("netns add n$i" "link add p$i up master switch type veth peer name v$i netns n$i")
	done
	ip_at a "${lines[@]}"
	for i in 0 1 2 3; do
		NS_A=n$i ip_at a "addr add 192.0.2.$((i + 1))/24 dev v$i" \
			"addr add 2001:db8::$((i + 1))/64 dev v$i" "link set v$i up" 'link set lo up'
		NS_A=n$i add_device a r$i v$i
	done
	for i in 0 1 2 3; do
		NS_A=n$i wait_for link_running a v$i
	done
}

# greet JOB: the example on the four hosts, as nobody. Rank N writes to /tmp/rank.N.
greet() {
	local pids=() i

	for i in 0 1 2 3; do
		NS_A=n$i spawn a keelctl job run --id "$1" --peers /tmp/peers --user nobody -- \
			all_to_all $i >/tmp/rank.$i
		pids+=($!)
	done
	for i in "${pids[@]}"; do
		reap "$i" || return
	done
}
