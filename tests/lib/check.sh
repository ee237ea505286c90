# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# Assertions and waiting. A test runs under "set -e", so any command that fails ends it.

# Seconds of guest time (see time_left) after which a wait counts as a hang.
PATIENCE=30
[[ $KERNEL != @(debug|full) ]] || PATIENCE=90

# A hang or a missing program leaves a file here, and a crash a line in the kernel's log. The runner
# then fails the test, even if a "!", an "|| true" or a "$(...)" has swallowed the exit status.
INCIDENTS=/run/keel/incidents

# The status of a wait that has run out, as with timeout(1).
HUNG=124

fail() {
	echo "failed: $*" >&2
	return 1
}

# incident MESSAGE: fail the test, whatever the caller does next.
incident() {
	echo "failed: $*" >&2
	echo "$*" >>"$INCIDENTS/$BASHPID"
}

# Bash calls this.
command_not_found_handle() {
	incident "there is no program $1"
	return 127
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

# is_false COMMAND...: does the command say no? One that hangs, cannot be started or dies of a
# signal has said nothing, which is an incident. A status above 192 is a negative errno.
is_false() {
	local said=0

	"$@" || said=$?
	((said < HUNG || said > 192)) || { incident "'$*' ended with status $said"; return 1; }
	((said))
}

# not COMMAND...: the command must end by itself, and with a failure. Unlike "!", this counts
# under "set -e".
not() {
	is_false "$@" || fail "'$*' was expected to refuse"
}

# wait_until_not COMMAND...: the opposite of wait_for.
wait_until_not() {
	wait_for is_false "$@" >/dev/null
}

# nap SECONDS: a pause between two polls. It starts no process, which is dear under emulation.
nap() {
	read -rt "${1:-0.05}" <>/run/keel/never || true
}

# read_clocks ARRAY: set it to two clocks, in hundredths of a second, for time_left.
read_clocks() {
	local -n clocks=$1
	local name user nice system idle iowait irq softirq wall cpus=0 busy=0 rest=0

	read -r wall _ </proc/uptime
	# "read" seeks after each line, and /proc/stat would then be made again with other lengths.
	while read -r name user nice system idle iowait irq softirq _ && [[ $name == cpu* ]]; do
		[[ $name != cpu ]] || continue
		((cpus += 1, busy += user + nice + system + irq + softirq, rest += idle + iowait, 1))
	done <<<"$(</proc/stat)"
	# shellcheck disable=SC2034
	clocks=($((busy + rest - (cpus - 1) * 10#${wall/./})) $((busy / cpus)))
}

# time_left ARRAY SECONDS: set LEFT to what remains of that much guest time, counted from the
# read_clocks that set the array. Fail if nothing does.
#
# A guest's wall clock runs on while a busy host runs something else, so a deadline on that clock
# would fail healthy tests. The kernel charges busy time by the timer tick, and a CPU that the
# host is not running gets no ticks. So wall time that /proc/stat shows as neither busy nor idle
# was withheld by the host, and the first clock leaves it out. If all CPUs are starved at once,
# that clock stands still or runs backwards, and the second, their mean busy time, takes over.
# On an idle host, and in a guest that hangs asleep, guest time is wall time.
time_left() {
	local -n began=$1
	local now most

	read_clocks now
	most=$((now[0] - began[0] > now[1] - began[1] ? now[0] - began[0] : now[1] - began[1]))
	LEFT=$(($2 - most / 100))
	((LEFT > 0))
}

# wait_for COMMAND...: poll until the command succeeds. Most waits end before a clock is read.
wait_for() {
	local wait_began=() next_look=$((SECONDS + 2)) LEFT

	until "$@"; do
		if ((SECONDS >= next_look)); then
			((${#wait_began[@]})) || read_clocks wait_began
			time_left wait_began "$PATIENCE" ||
				{ incident "waited $PATIENCE s for: $*"; return $HUNG; }
			next_look=$((SECONDS + LEFT))
		fi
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

# reap PID: wait for a child to end, and return its status, or HUNG.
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
	local port table

	printf -v port %04X "$2"
	for table in "/proc/$1"/net/tcp*; do
		[[ ! $(<"$table") =~ :$port\ 0+:0000\ 0A ]] || return 0
	done
	return 1
}

# wait_listening PID PORT: as above, but give up at once if the process ends.
wait_listening() {
	wait_for eval "exited $1 || listening $1 $2" || return
	! exited "$1" || fail "process $1 ended before it listened on port $2"
}
