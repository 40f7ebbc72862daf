package slurm

import "testing"

func TestArrayLimit(t *testing.T) {
	for config, want := range map[string]int{
		"MaxArraySize            = 1001\nMaxJobCount             = 10\n":                             1001,
		"MaxArraySize            = 9000\nSchedulerParameters     = bf_window=5,max_array_tasks=50\n": 50,
		"MaxArraySize            = 0\n":                                                              0,
		"":                                                                                           0,
	} {
		if got, err := arrayLimit(config); got != want || (err != nil) != (want == 0) {
			t.Errorf("%q: got %d, %v; want %d", config, got, err, want)
		}
	}
}

func TestRanges(t *testing.T) {
	if got, want := ranges([]int{0, 1, 2, 5, 7, 8}), "0-2,5,7-8"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
