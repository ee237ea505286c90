# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# A seeded schedule of disturbances to the workloads.

# shellcheck source=tests/lib/workloads.sh
. /keel/tests/lib/workloads.sh

DISTURBANCES=(kill flap address device netdev move namespace provider core)

# Each disturbance gets an end (a or b), a link (v or w) and a number. It may fail
# if another has just taken its target away.

disturb_kill() {
	local sides=(a b ab)

	tell kill "${sides[$3 % 3]}" "${WORKLOADS[$3 / 3 % (${#WORKLOADS[@]} / 4) * 4]}"
}

disturb_flap() {
	local down="link set $2$1 down" up="link set $2$1 up"

	ip_at "$1" "$down" "$up" "$down" "$up" "$down"
}

disturb_address() {
	local other="198.18.$(($3 % 256)).1/32 dev $2$1"

	ip_at "$1" "addr add $other" "addr flush dev $2$1 scope global" "addr add $other" \
		"addr del $other"
}

disturb_device() {
	local -A prefix=([v]=r [w]=i)

	rdma link delete "${prefix[$2]}$1"
}

disturb_netdev() {
	ip_at "$1" "link delete $2$1"
}

# To the initial namespace, where it is then deleted.
disturb_move() {
	ip_at "$1" "link set $2$1 netns 1" && ip link delete "$2$1"
}

# As a container ends: its name goes, its processes are killed, and the last takes it along.
disturb_namespace() {
	ip netns delete a && tell kill a
}

disturb_provider() {
	local -A module=([v]=keel_roce [w]=keel_iwarp)

	rmmod "${module[$2]}"
}

# The core can go only once the workloads have noticed, and have closed their files.
disturb_core() {
	rmmod keel_roce keel_iwarp keel_soft || true
	wait_for eval '[[ ! -e /sys/module/keel_core ]] || rmmod keel_core 2>/dev/null'
}

has_cut_more_than() {
	tell disturb
	((CUT > $1))
}

# race_round briefly|until_felt KIND...: strike live traffic with these at once, repair,
# and see all of it recover. ON_LINK fixes the link. STRUCK counts those that were carried out.
race_round() {
	local ends=(a b) links=(v w) before touched='' kind line pid
	local -A kinds=()

	tell disturb
	before=$CUT
	for kind in "${@:2}"; do
		line=("${ends[RANDOM % 2]}" "${ON_LINK:-${links[RANDOM % 2]}}" "$RANDOM")
		echo "disturbance: $kind ${line[*]}" >/dev/kmsg
		NS_A=a NS_B=b "disturb_$kind" "${line[@]}" &
		kinds[$!]=$kind
		[[ $kind == kill ]] || touched+=${line[1]}
		[[ $kind != @(namespace|core) ]] || touched=vw
	done
	for pid in "${!kinds[@]}"; do
		wait_for exited "$pid"
		! wait "$pid" || STRUCK[${kinds[$pid]}]=$((${STRUCK[${kinds[$pid]}]-0} + 1))
	done
	[[ $1 != until_felt ]] || wait_for has_cut_more_than "$before"
	[[ $* != *namespace* ]] || wait_for old_namespace_gone
	[[ $* != *core* || ! -e /sys/module/keel_core ]] || fail "keel_core could not be unloaded"
	repair "$touched"
	tell calm
	[[ ! $(dmesg) =~ $KERNEL_COMPLAINT ]] || fail "the kernel complained"
}

old_namespace_gone() {
	no_devices && [[ $(ip -n b link) != *[vw]b@* ]]
}

# Without the core, opening its netlink socket would load the in-tree one.
forbid_autoloading() {
	mkdir -p /run/modprobe.d
	echo 'install ib_core /bin/false' >/run/modprobe.d/race.conf
	defer rm /run/modprobe.d/race.conf
}

# An interface waits for the removal of its device, and of those ahead of it. With KASAN and lockdep,
# emulated, and against 16 busy processes, their files in sysfs alone take about the usual 10 s.
allow_slow_removal() {
	local setting=net.core.netdev_unregister_timeout_secs

	defer sysctl -qw "$setting=$(sysctl -n $setting)"
	sysctl -qw $setting=90
}

start_race() {
	declare -gA STRUCK=()
	forbid_autoloading
	allow_slow_removal
	start_workloads
}

# Each kind alone, and left until it has cut a workload short.
race_each_kind() {
	local kind

	for kind in "${DISTURBANCES[@]}"; do
		race_round until_felt "$kind"
	done
}

# One to four kinds at once.
race_at_random() {
	local chosen=() count

	for ((count = RANDOM % 4; count >= 0; count--)); do
		chosen+=("${DISTURBANCES[RANDOM % ${#DISTURBANCES[@]}]}")
	done
	race_round briefly "${chosen[@]}"
}

# expect_struck COUNT KIND...: each has met live traffic that often.
expect_struck() {
	local kind

	for kind in "${@:2}"; do
		echo "$kind: struck ${STRUCK[$kind]-0} times"
		expect_gt "the count of $kind" "${STRUCK[$kind]-0}" $(($1 - 1))
	done
}
