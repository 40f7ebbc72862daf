package ensemble

// The model file is in the safetensors format. Version 1 has no checksum, effects,
// warnings, filters, delays, equations or sensors. A released version is read for good.
//
// # Metadata
//
//	format    "wary-model"
//	version   "2"
//	checksum  the SHA-256, in hexadecimal, of the other values in the order of their
//	          keys, and then of the tensors' bytes in the order of their names
//	problem   a problem file with the step, the variables and their equations, [log]
//	          and [model], in which history is a number
//	training  a [Training], in JSON
//	effects   the table of effects, by action and then by state, in JSON
//	warnings  what the fit found wrong in the logs, in JSON
//	sensors   an impute.Sensor for each state, in JSON, if any is estimated
//
// # Tensors
//
// There are M members, S states of which A are angles, and U inputs: the actions, then
// the disturbances. The V = S+U variables are the states, then the inputs. H is the
// history, K the number of filters, D of derived inputs and P of fitted parameters.
// Tensors are F64 unless marked, and one that would be empty is left out.
//
//	center, scale        V        a variable is (value-center)/scale; 0 and 1 for an angle
//	change               S        the RMS change of each state in a step
//	low, high            V        the least and greatest training values
//	reward               2        the reward's center and scale
//	filters              K        the latent state's time constants, in steps
//	delays               U        U64: each input's dead time, in steps
//	layer.0, ...         M, 1+inputs, outputs
//	                              F32: the hidden layers, then the output; row 0 is the bias
//	residual             M, S     F32: each member's RMS training error, over change
//	calibration          5, S     factors on the 90% band at 1, 2, 5, 10 and 20 steps,
//	                              interpolated between and held beyond
//	learned              S        with equations: the networks' part in a change, over change
//	derived              2, D     the derived inputs' centers and scales
//	parameters           M, P     each member's values
//	parameters.interval  P, 2     their 90% intervals
//	novelty.landmarks    any, A+V F32: the first features, undelayed, of rows that cover the data
//	novelty.scale        2        the landmarks' radius, and the members' usual disagreement
//	baseline.center      V        the linear baseline's own normalisation, with baseline.scale
//	baseline.weights     1+lags·V, S
//	                              from a one and its normalised rows, newest first and with
//	                              angles unwrapped, to its normalised next state
//	fingerprints         ≤ 4096   U64: sorted hashes of stretches of the training rows
//	sample.episodes      n, 2     U64: each unbroken stretch's steps, and 1 if it terminated
//	sample.state         steps+n, S  the stretches end to end, in the user's units
//	sample.readings      steps+n, S  if a state is estimated: what was measured
//	sample.input         steps, U
//	sample.reward        steps    NaN where unknown
//
// # Features
//
// A prediction reads up to 256 rows; if there are too few, the first stands in for the
// earlier ones. Each input is taken from its delay's number of rows earlier. Without
// equations or hidden variables the features are these, each clipped to ±30:
//
//	S        the last row's normalised states, with the sine in place of each angle
//	A        the cosines of its angles
//	U        its normalised inputs
//	(H-1)·V  for each earlier row, newest first: the change of state that followed it,
//	         the short way round and over change, and then its normalised inputs
//	K·V      for each filter, those same V values of the earlier rows, filtered
//
// A filter with time constant τ has k = exp(-1/τ). It starts ⌈4·max τ⌉ rows back, with
// the changes at 0 and the inputs as they were then. At each row up to the last but one,
// it becomes k times itself plus √(1-k²) times the change, or 1-k times the input.
//
// # A member
//
// A hidden layer computes SiLU(bias + h·W). The output layer is linear, and reads the
// features followed by the last hidden layer. With σ the logistic function, its outputs y are:
//
//	S  the next state's mean is state + change·y, held within its range unless it is an angle
//	S  with Gaussian noise, its variance is change²·exp(16·σ(y)-14); otherwise (change·residual)²
//	1  if training.reward, the reward is reward[0] + reward[1]·y, with y clipped to ±30
//	1  if training.ending, the chance of termination is σ(y); it adds training.end_reward
//
// Over several steps each member follows its own path, which may stray beyond its start and
// the range from low to high by three times that range's width, or scale if that is more.
//
// Novelty is the greater of the distance to the nearest landmark over novelty.scale[0], and
// the disagreement over novelty.scale[1]: the RMS, over states, of the standard deviation of
// the members' first S outputs.
const (
	formatName    = "wary-model"
	formatVersion = 2
	maxFileSize   = 256 << 20
)
