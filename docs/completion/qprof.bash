# shellcheck shell=bash
# Completion for qprof. The options of `record` come from its --help.

# Sets `program` to the place of the profiled program among the words, or beyond the cursor.
_qprof_find_program() {
	local word
	for ((program = 2; program <= COMP_CWORD; program++)); do
		word=${COMP_WORDS[program]}
		if [[ $word != -* ]] || ((program == COMP_CWORD)); then
			return
		elif [[ $word == -- ]]; then
			((program++))
			return
		elif [[ ${COMP_WORDS[program + 1]} == = ]]; then
			((program += 2))
		elif [[ $help =~ \ "$word"(,\ --[a-z-]+)?\ [A-Z] ]]; then
			((program++))
		fi
	done
}

_qprof() {
	local current=$2 help program words=
	if ((COMP_CWORD == 1)); then
		words='record top stop start snapshot --help --version'
	elif [[ ${COMP_WORDS[1]} == top && $current == -* ]]; then
		words='--interval --count'
	elif [[ ${COMP_WORDS[1]} == top && $3 =~ ^(--interval|--count|-d|-n|=)$ ]]; then
		words=
	elif [[ ${COMP_WORDS[1]} != record || $3 == -p || $3 == --pid ]]; then
		words=$(ps -U "$UID" -o pid=)
	else
		help=$("${1/#\~/$HOME}" --help 2>/dev/null)
		_qprof_find_program
		if ((program == COMP_CWORD)) && [[ $current == -* ]]; then
			words=$(grep -oE '^ +(-., )?--[a-z-]+' <<<"$help" | sed 's/.* //')
		elif ((program == COMP_CWORD)) && [[ $current != */* ]]; then
			mapfile -t COMPREPLY < <(compgen -c -- "$current")
			return
		fi
	fi
	mapfile -t COMPREPLY < <(compgen -W "$words" -- "$current")
}

complete -o default -F _qprof qprof
