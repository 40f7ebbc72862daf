package problem

// The limits of a problem, all far above real use. docs/problem-file.md lists them.
const (
	maxFileSize  = 4 << 20
	maxKeys      = 50_000
	maxTableKeys = 2048
	maxKeyLength = 512 // bytes, with the tables that hold it
	maxNesting   = 16

	maxVariables  = 1024 // of a kind
	maxNameLength = 64
	maxValues     = 1024 // of a discrete action
	maxMagnitude  = 1e30 // leaves float32 room for sums
	maxSeconds    = 1e9  // fits a time.Duration
	maxStep       = 1e8  // seconds
	maxSteps      = 1_000_000_000

	maxColumns = 256 // of a table

	maxMembers = 64
	maxLayers  = 8
	maxWidth   = 2048
	maxWeights = 20_000_000 // of all members
	maxHistory = 64

	maxFitted   = 64 // parameters
	maxSubsteps = 1024

	maxHorizon    = 1000
	usualHorizon  = 20 // the least that "auto" chooses
	maxPopulation = 100_000
	maxIterations = 1000
	maxParticles  = 1024
	maxCuriosity  = 1000
	maxSmoothness = 10
	maxPlanSize   = 30_000_000 // population × horizon × actions
	maxRollouts   = 10_000_000 // population × particles

	maxRows = 100_000_000
)

// MaxTableNumbers is the most that a problem's tables may hold in all.
const MaxTableNumbers = 100_000
