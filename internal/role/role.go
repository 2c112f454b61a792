// Package role says what each kind of lane may do and how it is instructed.
package role

import "slices"

// Tier is a class of model. The settings map it to a model for each backend.
type Tier string

// The tiers, from the least capable up.
const (
	Cheap    Tier = "cheap"
	Standard Tier = "standard"
	Strong   Tier = "strong"
)

// Tiers lists every tier.
var Tiers = []Tier{Cheap, Standard, Strong}

// Role is a kind of lane.
type Role struct {
	Name string `json:"name"`
	// Writes says whether the lane may change files. Such a lane is a writer.
	Writes bool `json:"writes"`
	// Reviews says whether the lane's verdict decides on the writers that it depends on.
	Reviews      bool   `json:"reviews,omitempty"`
	Tier         Tier   `json:"tier"`
	Instructions string `json:"instructions"`
}

// The roles that Lanes assigns by itself.
const (
	Executor = "delegated-executor"
	Reviewer = "reviewer"
)

var builtIn = []Role{
	{
		Name: "primary-agent", Writes: true, Tier: Strong,
		Instructions: "You own this task from design to finish. Settle what is unclear from the code, choose the simplest design that meets the goal, and say in your report what you chose and why.",
	},
	{
		Name: Executor, Writes: true, Tier: Standard,
		Instructions: "You carry out one bounded change. Follow the conventions of the code around it and change nothing that the task does not call for. If it cannot be done inside your scope, stop and report that.",
	},
	{
		Name: Reviewer, Reviews: true, Tier: Strong,
		Instructions: "You judge work that others wrote, and change nothing. Read the code itself and do not rely on its author's account. Look for wrong behaviour, missing tests and departures from the task or from what was decided. Give a file and line for each finding.",
	},
	{
		Name: "synthesizer", Tier: Standard,
		Instructions: "You combine finished reports into one answer, and change nothing. Add no findings of your own. Say where the reports disagree and what none of them covers.",
	},
}

// Find gives the role of that name.
func Find(name string) (Role, bool) {
	i := slices.IndexFunc(builtIn, func(r Role) bool { return r.Name == name })
	if i < 0 {
		return Role{}, false
	}
	return builtIn[i], true
}

// Names lists every role.
func Names() []string {
	names := make([]string, len(builtIn))
	for i, r := range builtIn {
		names[i] = r.Name
	}
	return names
}
