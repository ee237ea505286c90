# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# Assertions and waiting. A test runs under "set -e", so any command that fails ends it.

# Seconds after which a wait counts as a hang.
PATIENCE=30
[[ $KERNEL != debug ]] || PATIENCE=90

fail() {
	echo "failed: $*" >&2
	return 1
}

# skip REASON: end the test without a verdict.
skip() {
	echo "$*"
	exit 77
}

# keel_only REASON: skip what the in-tree stack cannot do.
keel_only() {
	[[ $STACK == keel ]] || skip "$@"
}

# run COMMAND...: put the command in the log and run it.
run() {
	echo "\$ $*" >&2
	"$@"
}

# expect_eq WHAT ACTUAL EXPECTED
expect_eq() {
	[[ $2 == "$3" ]] || fail "$1 is '$2', expected '$3'"
}

# expect_gt WHAT ACTUAL BOUND
expect_gt() {
	if ! [[ $2 =~ ^[0-9]+$ ]] || (($2 <= $3)); then
		fail "$1 is '$2', expected more than $3"
	fi
}

# expect_match TEXT REGEX
expect_match() {
	[[ $1 =~ $2 ]] || fail "no match for '$2' in: $1"
}

# not COMMAND...: unlike "!", this counts under "set -e".
not() {
	! "$@" || fail "'$*' succeeded"
}

# wait_until_not COMMAND...: the opposite of wait_for.
wait_until_not() {
	wait_for eval "! ${*@Q} >/dev/null"
}

# nap SECONDS: a pause between two polls. It starts no process, which is dear under emulation.
nap() {
	read -rt "${1:-0.05}" <>/run/keel/never || true
}

# wait_for COMMAND...: poll until the command succeeds.
wait_for() {
	local deadline=$((SECONDS + PATIENCE))

	until "$@"; do
		((SECONDS < deadline)) || fail "waited $PATIENCE s for: $*" || return
		nap 0.05
	done
}

# file_has FILE REGEX
file_has() {
	[[ -e $1 && $(<"$1") =~ $2 ]]
}

# exited PID
exited() {
	local stat

	! { read -r stat <"/proc/$1/stat"; } 2>/dev/null || [[ $stat == *') Z '* ]]
}

# stopped PID
stopped() {
	[[ $(<"/proc/$1/stat") == *') T '* ]]
}

# reap PID: wait for a child to end, and return its status.
reap() {
	wait_for exited "$1" && wait "$1"
}

# slay PID...: kill children and see them go.
slay() {
	local pid

	kill -KILL "$@" 2>/dev/null || true
	for pid; do
		wait_for exited "$pid" || return
	done
}

# listening PID PORT: is there a TCP listener in the namespace of the process?
listening() {
	local port

	printf -v port %04X "$2"
	[[ $(<"/proc/$1/net/tcp")$(<"/proc/$1/net/tcp6") =~ :$port\ 0+:0000\ 0A ]]
}

# wait_listening PID PORT: as above, but give up at once if the process ends.
wait_listening() {
	wait_for eval "exited $1 || listening $1 $2" || return
	! exited "$1" || fail "process $1 ended before it listened on port $2"
}
