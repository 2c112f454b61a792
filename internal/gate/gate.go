// Package gate holds a project's own checks on what lanes change: commands that
// changed paths trigger, and the built-in one against secrets. It says which
// apply and leaves running them to callers.
package gate

import (
	"slices"

	"lanes/internal/git"
	"lanes/internal/scope"
)

// Gate is a named check on the merged work.
type Gate struct {
	Name string `json:"name"`
	// When are the paths whose change triggers it. Without any it always runs.
	When scope.Patterns `json:"when,omitempty"`
	Run  []string       `json:"run"`
	// Scripts are the files that do the checking. It has to pass with them as they were before the run, too.
	Scripts scope.Patterns `json:"scripts,omitempty"`
}

// Set is a project's gates. The zero value has only the built-in one.
type Set struct {
	Gates []Gate `json:"gates,omitempty"`
	// AllowSecrets turns the built-in gate off.
	AllowSecrets bool `json:"allow_secrets,omitempty"`
}

func (s Set) where(holds func(Gate) bool) []Gate {
	return slices.DeleteFunc(slices.Clone(s.Gates), func(g Gate) bool { return len(g.When) > 0 && !holds(g) })
}

// TriggeredBy gives the gates that have to run for a diff.
func (s Set) TriggeredBy(changes []git.Change) []Gate {
	paths := git.Paths(changes)
	return s.where(func(g Gate) bool { return slices.ContainsFunc(paths, g.When.Matches) })
}

// Within gives the gates that writers with these scopes can trigger.
func (s Set) Within(scopes ...scope.Scope) []Gate {
	if len(scopes) == 0 {
		return nil
	}
	return s.where(func(g Gate) bool { return slices.ContainsFunc(scopes, scope.Scope{In: g.When}.Meets) })
}

// Reversal gives the changes that undo what a diff did to the gate's scripts.
func (g Gate) Reversal(changes []git.Change) (undo []git.Change) {
	for _, change := range changes {
		if g.Scripts.Matches(change.Path) {
			undo = append(undo, git.Change{Path: change.Path, Old: change.New, New: change.Old})
		}
	}
	return undo
}

// Equal reports whether two gates are defined alike.
func (g Gate) Equal(other Gate) bool {
	return g.Name == other.Name && slices.Equal(g.Run, other.Run) &&
		slices.Equal(g.When.Strings(), other.When.Strings()) && slices.Equal(g.Scripts.Strings(), other.Scripts.Strings())
}
