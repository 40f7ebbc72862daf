// Package onnx builds a graph of ONNX's standard operators, and writes its file.
// The numbers of the fields are those of onnx.proto.
package onnx

import (
	"encoding/binary"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"slices"

	"google.golang.org/protobuf/encoding/protowire"
)

// These are of ONNX 1.12, which runtimes since 2022 read.
const irVersion, opset = 8, 17

// The types of a tensor's elements.
const (
	Float  = 1
	Int64  = 7
	Double = 11
)

// Batch, in a shape, is the dimension that the caller chooses.
const Batch = -1

// A Value names a tensor of a graph.
type Value string

// Attributes are an operator's settings. Each is an int or a []int.
type Attributes map[string]any

// A Graph is empty at its zero value.
type Graph struct {
	notes           map[string][]byte
	parts           []part // each after those that it reads
	inputs, outputs message
	results         []Value
}

// A part is a node or a constant, as a field of the graph.
type part struct {
	name    Value
	reads   []Value
	encoded message
}

// Note adds a number or some names to the metadata, as JSON.
func (g *Graph) Note(key string, value any) {
	if g.notes == nil {
		g.notes = map[string][]byte{}
	}
	g.notes[key], _ = json.Marshal(value) // these always encode
}

// Input adds an input of float32.
func (g *Graph) Input(name, doc string, shape ...int) Value {
	g.inputs = g.inputs.bytes(11, describe(name, doc, shape))
	return Value(name)
}

// Output gives a name to a value of float32, and makes it an output.
func (g *Graph) Output(name, doc string, v Value, shape ...int) {
	g.results = append(g.results, g.node(Value(name), "Identity", nil, []Value{v}))
	g.outputs = g.outputs.bytes(12, describe(name, doc, shape))
}

// Op applies an operator.
func (g *Graph) Op(op string, inputs ...Value) Value { return g.With(op, nil, inputs...) }

// With applies an operator that has attributes.
func (g *Graph) With(op string, attributes Attributes, inputs ...Value) Value {
	return g.node(Value(fmt.Sprint(op, "_", len(g.parts))), op, attributes, inputs)
}

func (g *Graph) node(name Value, op string, attributes Attributes, inputs []Value) Value {
	var node message
	for _, input := range inputs {
		node = node.text(1, string(input))
	}
	node = node.text(2, string(name)).text(4, op)
	for _, key := range slices.Sorted(maps.Keys(attributes)) {
		const one, several = 2, 7
		a := message{}.text(1, key)
		if list, ok := attributes[key].([]int); ok {
			a = a.ints(8, list...).ints(20, several)
		} else {
			a = a.ints(3, attributes[key].(int)).ints(20, one)
		}
		node = node.bytes(5, a)
	}
	g.parts = append(g.parts, part{name, inputs, message{}.bytes(1, node)})
	return name
}

// Constant adds a tensor. With no shape it is a scalar.
func Constant[T float32 | float64 | int64](g *Graph, values []T, shape ...int) Value {
	kind := Int64
	switch any(values).(type) {
	case []float32:
		kind = Float
	case []float64:
		kind = Double
	}
	name := Value(fmt.Sprint("constant_", len(g.parts)))
	data, _ := binary.Append(nil, binary.LittleEndian, values) // numbers always encode
	tensor := message{}.ints(1, shape...).ints(2, kind).text(8, string(name)).bytes(9, data)
	g.parts = append(g.parts, part{name: name, encoded: message{}.bytes(5, tensor)})
	return name
}

// Floats adds a vector of float32. A value beyond their range becomes the greatest.
func (g *Graph) Floats(values ...float64) Value {
	short := make([]float32, len(values))
	for i, v := range values {
		short[i] = float32(min(max(v, -math.MaxFloat32), math.MaxFloat32))
	}
	return Constant(g, short, len(short))
}

// Ints adds a vector of indices.
func (g *Graph) Ints(values ...int) Value {
	long := make([]int64, len(values))
	for i, v := range values {
		long[i] = int64(v)
	}
	return Constant(g, long, len(long))
}

// Slice returns the part of an axis from one index up to another.
func (g *Graph) Slice(v Value, axis, from, to int) Value {
	return g.Op("Slice", v, g.Ints(from), g.Ints(to), g.Ints(axis))
}

// Pick returns some entries of the last axis.
func (g *Graph) Pick(v Value, indices ...int) Value {
	return g.With("Gather", Attributes{"axis": -1}, v, g.Ints(indices...))
}

// Join puts values end to end along their last axis.
func (g *Graph) Join(values ...Value) Value {
	return g.With("Concat", Attributes{"axis": -1}, values...)
}

// Clamp holds a value between two others, which may be vectors.
func (g *Graph) Clamp(v, low, high Value) Value { return g.Op("Min", g.Op("Max", v, low), high) }

// Cast converts a value to another type.
func (g *Graph) Cast(v Value, kind int) Value { return g.With("Cast", Attributes{"to": kind}, v) }

// Encode returns the file, without what no output needs.
func (g *Graph) Encode() []byte {
	needed := map[Value]bool{}
	for _, v := range g.results {
		needed[v] = true
	}
	for _, p := range slices.Backward(g.parts) {
		for _, v := range p.reads {
			needed[v] = needed[v] || needed[p.name]
		}
	}
	graph := message{}.text(2, "wary")
	for _, p := range g.parts {
		if needed[p.name] {
			graph = append(graph, p.encoded...)
		}
	}
	graph = append(append(graph, g.inputs...), g.outputs...)
	model := message{}.ints(1, irVersion).text(2, "wary").bytes(7, graph).bytes(8, message{}.ints(2, opset))
	for _, key := range slices.Sorted(maps.Keys(g.notes)) {
		model = model.bytes(14, message{}.text(1, key).bytes(2, g.notes[key]))
	}
	return model
}

// describe returns the ValueInfoProto of a tensor of float32.
func describe(name, doc string, shape []int) message {
	var dims message
	for _, n := range shape {
		if n == Batch {
			dims = dims.bytes(1, message{}.text(2, "batch"))
		} else {
			dims = dims.bytes(1, message{}.ints(1, n))
		}
	}
	tensor := message{}.ints(1, Float).bytes(2, dims)
	return message{}.text(1, name).bytes(2, message{}.bytes(1, tensor)).text(3, doc)
}

// A message is a protocol buffer, to which each method appends a field.
type message []byte

func (m message) bytes(field protowire.Number, b []byte) message {
	return protowire.AppendBytes(protowire.AppendTag(m, field, protowire.BytesType), b)
}

func (m message) text(field protowire.Number, s string) message { return m.bytes(field, []byte(s)) }

func (m message) ints(field protowire.Number, values ...int) message {
	for _, v := range values {
		m = protowire.AppendVarint(protowire.AppendTag(m, field, protowire.VarintType), uint64(v))
	}
	return m
}
