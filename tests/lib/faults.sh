# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# Failing allocations on Debian's kernel, with the module of tests/faults.

FAULTS=/sys/module/keel_faults/parameters

# How programs say ENOMEM. libibverbs loses the errno of a device that does not open, and
# libbnxt_re that of a doorbell page that cannot be mapped.
SAYS_NO_MEMORY='Cannot allocate memory| is 12, expected 0|errno 12\)'
SAYS_NO_MEMORY+='|open_context|ibv_alloc_pd.*Protocol not supported'

latest_reason() {
	keelctl why | sed -n '$s/^[^,]* ago, //p'
}

# blames_no_limit OLD-REASON: that one is an earlier test's.
blames_no_limit() {
	local reason limit='(it has|is free, of|its limit of) [0-9]'

	reason=$(latest_reason)
	[[ $reason == "$1" || ! $reason =~ $limit ]] || fail "the reason is: $reason"
}

# fail_each_allocation ATTEMPT CHECK: ATTEMPT meets a failure of Keel's first allocation, then of
# its second, and so on. After each, CHECK must come to hold. A last ATTEMPT meets none.
# ATTEMPT sets REFUSED if it came to nothing, and fails if it gave the wrong reason.
fail_each_allocation() {
	local place left refusals=0 victim old_reason REFUSED
	local -A seen=()

	keel_only "it fails the allocations of Keel's modules"
	[[ $KERNEL == stock ]] || skip "tests/faults is for Debian 12's kernel"
	defer unload_modules keel_faults
	load_module keel_faults
	old_reason=$(latest_reason)
	for ((place = 1; ; place++)); do
		REFUSED=''
		echo $place >$FAULTS/countdown
		"$1"
		read -r left <$FAULTS/countdown
		echo 0 >$FAULTS/countdown
		read -r victim <$FAULTS/victim
		((left)) || echo "== $place: $victim ${REFUSED:+refused}"
		wait_for "$2"
		((left == 0)) || break
		[[ $REFUSED ]] || continue
		((++refusals))
		[[ ${seen[${victim%% *}]-} ]] || blames_no_limit "$old_reason"
		seen[${victim%% *}]=yes
	done
	[[ -z $REFUSED ]] || fail "$1 is refused by itself"
	echo "$((place - 1)) allocations failed, and $refusals attempts were refused"
	expect_gt refusals $refusals 0
}

# refused_for_memory COMMAND...: for an ATTEMPT. Succeeds if the command fails.
refused_for_memory() {
	local output

	output=$(is_false "$@" 2>&1) || return 1
	# libmlx5 goes on without its doorbell page, and the next queue is refused for that.
	if [[ $output == *'Invalid argument'* && $(latest_reason) == *'no doorbell page for a queue'* ]]; then
		output='Cannot allocate memory'
	fi
	if [[ ! $output =~ $SAYS_NO_MEMORY ]]; then
		fail "after a failure in $(<$FAULTS/victim): $output" || exit
	fi
	REFUSED=yes
}
