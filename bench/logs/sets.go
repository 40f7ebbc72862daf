package main

// A set is a public log, its split, and the published figures to compare with.
type set struct {
	name        string
	problem     string
	files       string // a pattern within the set's folder
	train, test part
	linear      []float64 // a least-squares ARX model's 20-step RMSE, by state
}

// A part is some rows of some of a set's files.
type part struct {
	files   [2]int // half-open; zero for all
	rows    [2]int // as in --rows
	columns map[string]string
}

const tanks = "cascaded_tanks"

var sets = []set{
	{
		name: tanks, files: "dataBenchmark.csv", linear: []float64{0.595},
		problem: `step = 4
state = [{name = "y", column = "yEst"}]
action = [{name = "u", column = "uEst"}]`,
		test: part{rows: [2]int{50, 0}, columns: map[string]string{"y": "yVal", "u": "uVal"}},
	},
	{
		name: "tclab", files: "data_steps_1s.txt", linear: []float64{0.253, 0.965},
		problem: `state = [{name = "T1", column = "Temperature 1"}, {name = "T2", column = "Temperature 2"}]
action = [{name = "Q1", column = "Heater 1"}, {name = "Q2", column = "Heater 2"}]`,
		train: part{rows: [2]int{0, 419}}, test: part{rows: [2]int{419, 0}},
	},
	{
		name: "pendulum", files: "data_measured.csv", linear: []float64{0.0796, 1.46},
		problem: `state = [{name = "position", angle = true}, {name = "velocity"}]
action = [{name = "torque"}]`,
		train: part{rows: [2]int{0, 2800}}, test: part{rows: [2]int{2800, 0}},
	},
	{
		name: "rc_car", files: "*.csv", linear: []float64{0.126, 0.327},
		problem: `state = [{name = "speed", column = "vel encoder"}, {name = "yaw_rate", column = "W (IMU)"}]
action = [{name = "drive", from = "throttle * safety_value"}, {name = "steering"}]`,
		train: part{files: [2]int{0, 9}}, test: part{files: [2]int{9, 11}},
	},
	{
		name: "building", files: "demo_data.csv", linear: []float64{0.415, 8.10},
		problem: `state = [{name = "Ti"}, {name = "Th"}]
action = [{name = "Ph"}]
disturbance = [{name = "Ta"}]`,
		train: part{rows: [2]int{0, 554}}, test: part{rows: [2]int{554, 0}},
	},
	{
		name: "daisy_exchanger", files: "exchanger.dat", linear: []float64{0.879},
		problem: `state = [{name = "outlet", column = 3}]
action = [{name = "flow", column = 2}]`,
		train: part{rows: [2]int{0, 2800}}, test: part{rows: [2]int{2800, 0}},
	},
}
