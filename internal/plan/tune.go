package plan

import (
	"os"
	"strconv"
	"strings"
)

var tuned = func() map[string]float64 {
	m := map[string]float64{}
	for _, kv := range strings.Fields(os.Getenv("TUNE")) {
		k, v, _ := strings.Cut(kv, "=")
		m[k], _ = strconv.ParseFloat(v, 64)
	}
	return m
}()

func tune(k string, d float64) float64 {
	if v, ok := tuned[k]; ok {
		return v
	}
	return d
}
