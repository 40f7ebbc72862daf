// Package tensorboard writes scalars as a TensorBoard event file: a series of
// TFRecords, each holding a tensorflow.Event in protocol buffer form.
package tensorboard

import (
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"maps"
	"math"
	"os"
	"path/filepath"
	"slices"
	"time"

	"google.golang.org/protobuf/encoding/protowire"
)

// Field numbers, from TensorFlow's event.proto and summary.proto.
const (
	eventWallTime, eventStep, eventFileVersion, eventSummary = 1, 2, 3, 5
	summaryValue                                             = 1
	valueTag, valueSimple                                    = 1, 2
)

// A Writer appends to one event file. It buffers nothing, so TensorBoard can
// follow a run live and a crash loses nothing.
type Writer struct{ file *os.File }

// Create starts a new event file in a folder. TensorBoard reads a folder's
// files as one run, in the order of their names.
func Create(dir string) (*Writer, error) {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return nil, err
	}
	now := time.Now()
	name := fmt.Sprintf("events.out.tfevents.%d.%09d.wary", now.Unix(), now.Nanosecond())
	file, err := os.OpenFile(filepath.Join(dir, name), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if err != nil {
		return nil, err
	}
	w := &Writer{file}
	if err := w.write(appendField(nil, eventFileVersion, []byte("brain.Event:2"))); err != nil {
		file.Close()
		return nil, err
	}
	return w, nil
}

// add records some scalars, by tag, at a step.
func (w *Writer) add(step int, scalars map[string]float64) error {
	var summary []byte
	for _, tag := range slices.Sorted(maps.Keys(scalars)) {
		value := protowire.AppendTag(appendField(nil, valueTag, []byte(tag)), valueSimple, protowire.Fixed32Type)
		summary = appendField(summary, summaryValue, protowire.AppendFixed32(value, math.Float32bits(float32(scalars[tag]))))
	}
	event := protowire.AppendVarint(protowire.AppendTag(nil, eventStep, protowire.VarintType), uint64(step))
	return w.write(appendField(event, eventSummary, summary))
}

// Close closes the file.
func (w *Writer) Close() error { return w.file.Close() }

// write stamps an event with the time, and frames it as a record.
func (w *Writer) write(event []byte) error {
	event = protowire.AppendTag(event, eventWallTime, protowire.Fixed64Type)
	event = protowire.AppendFixed64(event, math.Float64bits(float64(time.Now().UnixMicro())/1e6))
	length := binary.LittleEndian.AppendUint64(nil, uint64(len(event)))
	_, err := w.file.Write(slices.Concat(length, checksum(length), event, checksum(event)))
	return err
}

func appendField(message []byte, field protowire.Number, value []byte) []byte {
	return protowire.AppendBytes(protowire.AppendTag(message, field, protowire.BytesType), value)
}

// checksum is TFRecord's masked CRC-32C.
func checksum(data []byte) []byte {
	crc := crc32.Checksum(data, crc32.MakeTable(crc32.Castagnoli))
	return binary.LittleEndian.AppendUint32(nil, (crc>>15|crc<<17)+0xa282ead8)
}
