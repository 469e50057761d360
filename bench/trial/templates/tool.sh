#!/bin/sh
# Stands for the tool on PATH, to log each call with its exit status, and to tell reading the guide from work.
program={{quote .Tool.Program}}

case " $* " in
"  " | " skill "* | " skills "* | " help "* | *" --help "* | *" -h "*)
	"$program" "$@" 2>&1 | tee -a "$TRIAL_TURN/guide"
	exit
	;;
esac

"$program" "$@"
status=$?
printf '%s %s\n' "$status" "$(printf %s "$*" | tr '\n' ' ')" >>"$TRIAL_TURN/calls"
exit "$status"
