// Command operate measures what an operator's changes cost a running server, and
// what a year of control leaves in memory and on disk. The plant is a simulated tank.
package main

import (
	"flag"

	"github.com/wary/wary/bench/internal/lab"
)

const maxChange = 5

func main() {
	chosen := lab.Only("changes", "year")
	times := flag.Int("changes", 100, "changes of each kind")
	days := flag.Int("days", 365, "days of one-minute steps")
	set := lab.Settings()
	lab.Main(func(scratch string) (err error) {
		if chosen("changes") {
			err = changes(scratch, max(*times, 1), *set)
		}
		if err == nil && chosen("year") {
			err = year(scratch, max(*days, 4), *set)
		}
		return err
	})
}
