// Package uplot embeds uPlot, the library that makes charts interactive. Its
// files come from npm by go generate, and are never edited.
package uplot

import _ "embed"

//go:generate sh generate.sh

// The library's script, its style, and the licence that must go with them.
var (
	//go:embed uPlot.iife.min.js
	Script string
	//go:embed uPlot.min.css
	CSS string
	//go:embed LICENSE
	Licence string
)
