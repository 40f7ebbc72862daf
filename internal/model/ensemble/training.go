package ensemble

// Training records how a model was fitted.
type Training struct {
	Rows      int  `json:"rows"`                 // transitions in the data
	Chosen    int  `json:"chosen"`               // transitions in the data when the history was chosen
	Rollout   int  `json:"rollout"`              // steps in a training rollout
	Updates   int  `json:"updates"`              // gradient steps, over all fits
	AtStep    int  `json:"at_step"`              // real steps of the run that fitted it
	ChangedAt int  `json:"changed_at,omitempty"` // the step of that run at which the plant's gain last changed
	Reward    bool `json:"reward"`               // there is a reward head
	Ending    bool `json:"ending"`               // there is a termination head
	Validated bool `json:"careful"`              // it descends from a fit that stopped early on validation data

	EndReward float64 `json:"end_reward,omitempty"` // what an ending adds to the reward head's reward

	EquationsOnly bool `json:"equations_only,omitempty"` // every state is known, and there are no networks
}
