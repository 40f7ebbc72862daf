#!/bin/sh
# Prints heater.csv: the simulated heater task under random power, as a data logger would save it.
set -e
run=$(mktemp -d)
trap 'rm -r "$run"' EXIT
wary run heater --episodes 1 --set planner.kind=base --set plant.episode_steps=1000 --out "$run" >&2
awk -F, '
NR == 1 {
	for (i = 1; i <= NF; i++) at[$i] = i
	print "# Simulated: the heater task of wary, under random power"
	print "time (s),T (degC),Q (%),flow"
}
NR > 1 && $at["Q"] != "" { printf "%d,%.2f,%.1f,%.3f\n", NR - 2, $at["T"], $at["Q"], $at["flow"] }
' "$run/transitions.csv"
