package rig

import (
	"bytes"
	"encoding/csv"
	"errors"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/wary/wary/examples/plc/oven"
)

// An Audit compares a run's record with what the oven really did.
type Audit struct {
	Rows, Transitions int

	// Stale counts the rows with a reading that the PLC never had, or had replaced over a period before.
	Stale int
	// False counts the transitions that span a crash of the server or are not about a
	// period long, or whose action the heater never had.
	False         int
	AcrossCrashes int // those of the first kind, which no delay on a busy machine excuses
}

// Audit reads a closed run's folder with none of wary's own code.
func (r *Rig) Audit(dir string) (a Audit, err error) {
	text, err := os.ReadFile(filepath.Join(dir, "transitions.csv"))
	if err != nil {
		return a, err
	}
	rows, err := csv.NewReader(bytes.NewReader(text)).ReadAll()
	if err != nil {
		return a, err
	}
	cell := func(row int, column string) float64 {
		v, fault := strconv.ParseFloat(rows[row][slices.Index(rows[0], column)], 64)
		err = errors.Join(err, fault)
		return v
	}
	scans := r.Scans()
	for row := 1; row < len(rows); row++ {
		a.Rows++
		now := int(cell(row, "scan"))
		if math.Abs(scans[now].T-cell(row, "T")) > 1e-3 ||
			now+1 < len(scans) && cell(row, "run.time")-float64(scans[now+1].At.UnixMicro())/1e6 > r.Period.Seconds() {
			a.Stale++
		}
		if row == 1 || cell(row, "run.episode") != cell(row-1, "run.episode") {
			continue
		}
		a.Transitions++
		before, action := int(cell(row-1, "scan")), cell(row-1, "Q")
		crashed := scans[now].Crashes != scans[before].Crashes
		if crashed {
			a.AcrossCrashes++
		}
		if periods := float64(now-before) / oven.Scans; crashed || periods < 0.25 || periods > 1.75 ||
			!slices.ContainsFunc(scans[before+1:now+1], func(s Scan) bool { return math.Abs(s.Power-action) < 0.01 }) {
			a.False++
		}
	}
	return a, err
}
