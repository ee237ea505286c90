# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# bash completion for keelctl(8).

_keelctl_words() {
	case $1:$2 in
	:*) echo -json -pretty help devices disable doctor enable gids job portmap resolve \
		version why ;;
	devices:netdev) ls /sys/class/net ;;
	devices:devices) echo list apply netdev file ;;
	job:device | job:--device) ls /sys/class/infiniband ;;
	job:--user) compgen -u ;;
	job:--peers | job:--secret | devices:file) compgen -f -- "$3" ;;
	job:--) compgen -c -- "$3" ;;
	job:--id | job:show | job:revoke | resolve:resolve | resolve:from | why:pid) ;;
	job:job) echo list show revoke run ;;
	resolve:vrf) ip -brief link show type vrf | cut -d' ' -f1 ;;
	resolve:*) echo from vrf ;;
	why:why) echo pid ;;
	devices:*) echo netdev file ;;
	enable:*) echo connectx broadcom dry-run resume upgrade ;;
	job:*)
		if [[ $COMP_LINE == *' run '* ]]; then
			echo --id --peers --user --device --secret --
		else
			echo device
		fi
		;;
	esac 2>/dev/null
}

# The names are never expanded: whoever makes a file or an interface chooses them.
_keelctl() {
	local command='' word words

	for word in "${COMP_WORDS[@]:1:COMP_CWORD - 1}"; do
		[[ $command || $word == -* ]] || command=$word
	done
	read -rd '' -a words < <(_keelctl_words "$command" "$3" "$2") || true
	COMPREPLY=()
	for word in "${words[@]}"; do
		[[ $word != "$2"* ]] || COMPREPLY+=("$word")
	done
}

complete -o filenames -F _keelctl keelctl
