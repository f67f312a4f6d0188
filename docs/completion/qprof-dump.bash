# shellcheck shell=bash
# Completion for qprof-dump. Options and formats come from its --help.

_qprof_dump() {
	local current=$2 previous=$3 help words=
	# Bash splits --format=html into three words.
	if [[ $current == = ]]; then
		current=
	elif [[ $previous == = ]]; then
		previous=${COMP_WORDS[COMP_CWORD - 2]}
	fi
	help=$("${1/#\~/$HOME}" --help 2>/dev/null)

	case $previous in
	-f | --format) words=$(awk 'listed { print $1 } /^Formats:/ { listed = 1 }' <<<"$help") ;;
	--color) words='auto always never' ;;
	--weight) words='normalized cpu wait blame page_faults allocations' ;;
	--sort) words='self total busy wait blame calls name' ;;
	*)
		[[ $current == -* ]] &&
			words=$(grep -oE '^ +(-., )?--[a-z-]+' <<<"$help" | sed 's/.* //')
		;;
	esac
	mapfile -t COMPREPLY < <(compgen -W "$words" -- "$current")
}

complete -o default -F _qprof_dump qprof-dump
