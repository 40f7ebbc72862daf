// Package rival holds the controllers that wary is compared with on the process
// suite. Each reads what wary reads and nothing more, and is tuned on the test
// episodes of seeds that no benchmark scores.
package rival

import (
	"fmt"
	"strings"

	"github.com/wary/wary/internal/input/process"
)

// A Rival is a family of controllers for one plant.
type Rival struct {
	Name     string
	Settings []string // their names

	Tune func() (settings []float64)
	New  func(settings []float64) process.Controller // for one episode
}

// For returns a plant's rivals: the one in common use, and then any that is given
// the true equations.
func For(p *process.Plant) []Rival {
	switch p {
	case process.Battery:
		return []Rival{arbitrage(p)}
	case process.House:
		return []Rival{thermostat(p), scheduler(p)}
	case process.Robot:
		return []Rival{pursuit(p)}
	case process.Lab:
		return []Rival{cascade(p), predictive(p)}
	}
	return []Rival{pi(p), predictive(p)}
}

// Describe spells a rival's settings.
func (r Rival) Describe(settings []float64) string {
	var parts []string
	for i, name := range r.Settings {
		parts = append(parts, fmt.Sprintf("%s %.3g", name, settings[i]))
	}
	return strings.Join(parts, ", ")
}

func clip(v, low, high float64) float64 { return min(max(v, low), high) }
