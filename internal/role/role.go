// Package role says what each kind of lane may do and how it is instructed.
package role

import (
	"fmt"
	"maps"
	"slices"

	"lanes/internal/text"
)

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
	Reviews bool `json:"reviews,omitempty"`
	// Gathers says whether the lane runs even if some of its dependencies are not a success.
	Gathers      bool   `json:"gathers,omitempty"`
	Tier         Tier   `json:"tier"`
	Instructions string `json:"instructions"`

	// MayReview marks a role of the user's that does not say whether it reviews. Its place in the plan decides that.
	MayReview bool `json:"may_review,omitempty"`
	// Plans marks the planner, which answers with a draft.
	Plans bool `json:"plans,omitempty"`
	// Description and Origin are for people, and no part of what a lane is told.
	Description string `json:"-"`
	Origin      string `json:"-"`
}

// The roles that Lanes assigns or counts by itself.
const (
	Executor       = "delegated-executor"
	Reviewer       = "reviewer"
	Primary        = "primary-agent"
	Synthesizer    = "synthesizer"
	Minion         = "minion"
	ResearchWorker = "research-worker"
	DebugLead      = "debug-lead"
)

// Set has roles by their names.
type Set map[string]Role

// BuiltIn gives a new set of the roles that come with Lanes.
func BuiltIn() Set {
	set := make(Set, len(builtIn))
	for _, r := range builtIn {
		r.Origin = "built in"
		set[r.Name] = r
	}
	return set
}

// Find gives the role of that name, or an error that says which there are.
func (s Set) Find(name string) (Role, error) {
	r, found := s[name]
	if !found {
		return r, fmt.Errorf("there is no role %q; %s", text.Head(name, 60), text.Suggest(name, s.Names()))
	}
	return r, nil
}

// Names lists the roles of the set.
func (s Set) Names() []string { return slices.Sorted(maps.Keys(s)) }
