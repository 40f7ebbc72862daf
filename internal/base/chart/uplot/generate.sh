#!/bin/sh
# Copies uPlot, at the version that package-lock.json pins, to where go:embed can reach it.
set -eu
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cp package.json package-lock.json "$work"
(cd "$work" && npm ci --silent --ignore-scripts --no-audit --no-fund)
from=$work/node_modules/uplot
cp "$from/dist/uPlot.iife.min.js" "$from/dist/uPlot.min.css" "$from/LICENSE" .
