package rundir

// A BusStatus says how a period on a field bus went. With any but BusOK, the PLC
// did not hear from wary.
type BusStatus string

// The statuses of a bus.
const (
	BusOK           BusStatus = "ok"
	BusDisconnected BusStatus = "disconnected"
	BusMissing      BusStatus = "missing" // a reading is stale, of bad quality or not there
	BusRefused      BusStatus = "refused" // the server did not carry out a write
	BusLate         BusStatus = "late"    // the readings or the decision took too long
	BusFailed       BusStatus = "failed"  // there was no decision
)
