#!/bin/sh
# One model turn: runs the script on standard input, prints what it printed, and logs both.
set -eu
cd {{quote .Dir}}

# mkdir is atomic, so two turns at once get different numbers.
[ -w log ]
n=1
until turn=$PWD/log/$(printf %03d "$n") && mkdir "$turn" 2>/dev/null; do n=$((n + 1)); done
cat >"$turn/script"

cd work
status=0
env -i TRIAL_TURN="$turn"{{range .Tool.Env}} \
	{{quote .}}{{end}} \
	timeout --verbose 9m bash "$turn/script" </dev/null >"$turn/output" 2>&1 || status=$?
cat "$turn/output"
exit "$status"
