# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# Putting the guest back as it was before a test.

# Every process of a test is in here, unless the test moves it to a cgroup of its own.
TEST_CGROUP=/sys/fs/cgroup/test

join_test() {
	echo $BASHPID >$TEST_CGROUP/cgroup.procs
}

# defer COMMAND...: undo a global setting once the test's processes and network are gone.
defer() {
	echo "${*@Q}" >>/run/keel/deferred
}

# undo COMMAND...: take down something that the kernel would keep, such as a mount. These commands
# run newest first, while the test's processes and network are still there.
undo() {
	echo "${*@Q}" >>/run/keel/undo
}

undo_all() {
	local commands i status=0

	[[ -s /run/keel/undo ]] || return 0
	mapfile -t commands </run/keel/undo
	: >/run/keel/undo
	for ((i = ${#commands[@]} - 1; i >= 0; i--)); do
		eval "${commands[i]}" || status=1
	done
	return $status
}

run_deferred() {
	local deferred

	[[ -s /run/keel/deferred ]] || return 0
	deferred=$(</run/keel/deferred)
	: >/run/keel/deferred
	eval "$deferred"
}

cgroup_empty() {
	[[ $(<"$1/cgroup.events") == 'populated 0'* ]]
}

kill_strays() {
	local group

	echo $BASHPID >/sys/fs/cgroup/cgroup.procs
	for group in /sys/fs/cgroup/*/; do
		echo 1 >"$group/cgroup.kill"
		wait_for cgroup_empty "$group"
		[[ $group == "$TEST_CGROUP/" ]] || find "$group" -depth -type d -delete
	done
	# What "ip vrf exec" leaves behind.
	[[ ! -e $TEST_CGROUP/vrf ]] || find $TEST_CGROUP/vrf -depth -type d -delete
}

no_devices() {
	! compgen -G '/sys/class/infiniband*/*[0-9a-z]/' >/dev/null &&
		! compgen -G '/dev/infiniband/uverbs*' >/dev/null
}

# Take down whatever a test has set up. Fail if something will not go.
reset_network() {
	local path lines=()

	if stack_loaded; then
		for path in /sys/class/infiniband/*; do
			[[ ! -e $path ]] || rdma link delete "${path##*/}" || [[ ! -e $path ]] || return
		done
	fi
	for path in /sys/class/net/*; do
		[[ $path == */lo || $path == */eth0 ]] || lines+=("link delete ${path##*/}")
	done
	for path in /run/netns/*; do
		[[ ! -e $path ]] || lines+=("netns delete ${path##*/}")
	done
	# Deleting one end of a veth pair takes the other along, so errors are expected.
	((${#lines[@]} == 0)) || printf '%s\n' "${lines[@]}" | ip -force -batch - 2>/dev/null || true
	echo 0 >/proc/sys/net/ipv4/conf/all/accept_local
	# shellcheck disable=SC2034
	NS_A='' NS_B='' VRF_A='' VRF_B=''
	wait_for no_devices
}

# With every process gone, a device holds at most QP 1 and that QP's PD and CQ.
no_user_resources() {
	local held

	no_devices && return
	held=$(resources) || return

	# The in-tree core keeps the CQs that it has lent to consumers until the device goes.
	[[ $STACK == keel || ! -e /run/keel/had-consumers ]] || held=${held//cq /}
	[[ ! $held =~ (ctx|mr|srq|job|jkey)\ [1-9]|(qp|pd|cq)\ ([2-9]|1[0-9]) ]]
}

# Fail if a wait has run out or a program was missing.
check_incidents() {
	local files=("$INCIDENTS"/*)

	[[ -e ${files[0]} ]] || return 0
	sed 's/^/failed: /' "${files[@]}" >&2
	rm "${files[@]}"
	return 1
}

clean_up() {
	local status=0

	undo_all || status=1
	kill_strays
	unload_consumers || status=1
	[[ -z $CARD ]] || card_clean_up || status=1
	wait_for no_user_resources || { status=1; resources; }
	reset_network
	stack_loaded || load_stack
	run_deferred
	if [[ -e /run/keel/peer-used ]]; then
		peer eval 'clean_up; check_incidents' || status=1
		rm /run/keel/peer-used
	fi
	return $status
}
