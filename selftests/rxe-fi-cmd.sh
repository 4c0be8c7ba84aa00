#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# Runs a command under rxe_fi's faults. It needs the module, and nothing else of rxe_fi.
set -u

tree=/sys/kernel/config/rxe_fi
port=$tree/cmd$$
rules=
child=

usage()
{
	cat <<END
usage: ${0##*/} [-d DEVICE] -f RULE [-f RULE]... [--] COMMAND [ARGUMENT]...

Arms each RULE, KIND[.NAME][:KEY=VALUE,...], on DEVICE or else on every rxe device, runs
COMMAND, prints the rules' counters on standard error and removes the rules.

The exit status is COMMAND's if that fails, 2 if a rule is refused, 3 if one never fired,
and otherwise 0.
END
}

die()
{
	printf '%s: %s\n' "${0##*/}" "$*" >&2
	exit 2
}

put()
{
	[ -f "$port/$1" ] || die "there is no attribute $1"
	{ printf '%s\n' "$2" >"$port/$1"; } 2>/dev/null ||
		die "$1 refuses \"$2\"; the kernel's log says why"
}

arm()
{
	name=${1%%:*}
	settings=${1#"$name"}
	settings=${settings#:}
	fire=
	case $name in
	'' | *[!A-Za-z0-9_.-]* | .*) die "rule \"$1\" does not start with a kind" ;;
	esac
	[ ! -d "$port/$name" ] || die "$name is given twice; tell them apart as KIND.NAME"
	mkdir "$port/$name" 2>/dev/null ||
		die "cannot make rule \"$name\"; the kinds are $(cat "$tree/features")"
	rules="$rules $name"
	while [ -n "$settings" ]; do
		setting=${settings%%,*}
		settings=${settings#"$setting"}
		settings=${settings#,}
		key=${setting%%=*}
		case $key in
		"$setting" | '' | *[!a-z_]*) die "\"$setting\" in rule $name is not KEY=VALUE" ;;
		fire) fire=${setting#*=} ;;
		*) put "$name/$key" "${setting#*=}" ;;
		esac
	done
	put "$name/enable" 1
	[ -z "$fire" ] || put "$name/fire" "$fire"
}

# Sets status to 3 if it was 0 and a rule never fired.
report()
{
	for name in $rules; do
		put "$name/enable" 0
		read -r matched <"$port/$name/matched"
		read -r injected <"$port/$name/injected"
		printf '%s: matched %s, injected %s\n' "$name" "$matched" "$injected" >&2
		[ "$injected" -gt 0 ] || [ "$status" -ne 0 ] || status=3
	done
}

# shellcheck disable=SC2317 # called from a trap
clean_up()
{
	trap '' HUP INT QUIT TERM
	for made in "$port"/*/ "$port"; do
		[ ! -d "$made" ] || rmdir "$made"
	done
}

# The rules go before the wait, as the command may be stuck behind one of their faults.
# shellcheck disable=SC2317 # called from a trap
interrupted()
{
	trap '' HUP INT QUIT TERM
	status=$((128 + $1))
	if [ -n "$child" ]; then
		kill -TERM "$child" 2>/dev/null
		report
		clean_up
		wait "$child" 2>/dev/null
	fi
	exit "$status"
}

device='*'
armed=
while getopts d:f:h option; do
	case $option in
	d) device=$OPTARG ;;
	f) armed=yes ;;
	h) usage; exit 0 ;;
	*) usage >&2; exit 2 ;;
	esac
done
if [ -z "$armed" ] || [ "$OPTIND" -gt $# ]; then
	usage >&2
	exit 2
fi
[ -d "$tree" ] || die "$tree is missing; load rxe_fi and mount configfs"

trap clean_up EXIT
trap 'interrupted 1' HUP
trap 'interrupted 2' INT
trap 'interrupted 3' QUIT
trap 'interrupted 15' TERM
mkdir "$port" || die "cannot make a port; are you root?"
put device "$device"
OPTIND=1
while getopts d:f: option; do
	[ "$option" != f ] || arm "$OPTARG"
done
shift $((OPTIND - 1))

# A shell runs no trap while it waits for a command in the foreground.
exec 3<&0
"$@" <&3 3<&- &
child=$!
wait "$child"
status=$?
child=
report
exit "$status"
