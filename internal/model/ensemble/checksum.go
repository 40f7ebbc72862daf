package ensemble

import (
	"crypto/sha256"
	"encoding/hex"
	"maps"
	"slices"
)

// checksum returns the SHA-256 of a file's other metadata, and of its tensors'
// bytes, each in the order of their names.
func checksum(meta map[string]string, tensors map[string][]byte) string {
	sum := sha256.New()
	for _, key := range slices.Sorted(maps.Keys(meta)) {
		if key != "checksum" {
			sum.Write([]byte(meta[key]))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(tensors)) {
		sum.Write(tensors[name])
	}
	return hex.EncodeToString(sum.Sum(nil))
}

func (w writer) checksum(meta map[string]string) string {
	tensors := map[string][]byte{}
	for name, view := range w {
		tensors[name] = view.Data()
	}
	return checksum(meta, tensors)
}

func (r *reader) checksum(meta map[string]string) string {
	tensors := map[string][]byte{}
	for name, t := range r.tensors {
		if from, to := t.DataOffsets[0], t.DataOffsets[1]; from <= to && to <= uint64(len(r.data)) {
			tensors[name] = r.data[from:to]
		}
	}
	return checksum(meta, tensors)
}
