package preflight

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"lanes/internal/gate"
	"lanes/internal/git"
	"lanes/internal/plan"
	"lanes/internal/scope"
	"lanes/internal/yamlfile"
)

// ReadGates takes the gates from the base commit, where neither a lane nor
// an uncommitted edit can reach them, and notes where the checkout differs.
func (r *Resolution) ReadGates(ctx context.Context, repo git.Repo, base git.Hash) error {
	data, err := repo.ReadFile(ctx, base, plan.ProjectFile, yamlfile.MaxSize+1)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	committed, err := plan.ParseGates(base.Short()+":"+plan.ProjectFile, data)
	if err != nil {
		return fmt.Errorf("%w (gates come from the base commit, so commit the mend)", err)
	}
	r.Manifest.Gates = committed
	for _, own := range r.Project.Gates.Gates {
		if i := slices.IndexFunc(committed.Gates, func(g gate.Gate) bool { return g.Name == own.Name }); i < 0 {
			r.Notes = append(r.Notes, fmt.Sprintf("The gate %s does not apply: it is only in your uncommitted %s. Commit that first.", own.Name, plan.ProjectFile))
		} else if !own.Equal(committed.Gates[i]) {
			r.Notes = append(r.Notes, fmt.Sprintf("The gate %s applies as it is committed, without your uncommitted change to it.", own.Name))
		}
	}
	if committed.AllowSecrets {
		r.Notes = append(r.Notes, fmt.Sprintf("The committed %s turns the gate %s off, so lanes may add private keys and .env files.", plan.ProjectFile, gate.SecretsName))
	} else if r.Project.Gates.AllowSecrets {
		r.Notes = append(r.Notes, fmt.Sprintf("The gate %s stays on: only your uncommitted %s turns it off.", gate.SecretsName, plan.ProjectFile))
	}
	return nil
}

// ReachableGates gives the gates that the plan's writers can trigger.
func (m *Manifest) ReachableGates() []gate.Gate {
	if m.Loop != nil && m.Task != nil { // they are yet to be planned
		return m.Gates.Within(scope.Scope{In: m.Task.Envelope.Scope})
	}
	return m.Gates.Within(m.Plan.WriterScopes()...)
}
