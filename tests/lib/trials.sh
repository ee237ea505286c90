# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# The guest's half of tests/mutate: run a test with each set of modules.

status=0
while read -ru 3 name test expected regex; do
	unload_stack
	cp "build/trials/$name"/*.ko /run/keel/modules
	load_stack
	log=$(tests/lib/runner "$test" tests/suites/resolver.sh)

	verdict=PASS
	[[ $log != *"FAIL $KERNEL/"* ]] || verdict=FAIL
	if [[ $verdict == "$expected" && $log == *"$expected $KERNEL/resolver/"* && $log =~ $regex ]]; then
		echo "ok      $name: $expected $test"
	else
		printf '%s\n' "$log" "NOT OK  $name: expected $expected $test, with '$regex'"
		status=1
	fi
done 3<build/trials/list
exit $status
