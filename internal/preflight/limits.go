package preflight

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"lanes/internal/git"
	"lanes/internal/plan"
	"lanes/internal/policy"
	"lanes/internal/process"
	"lanes/internal/settings"
)

// PolicyVariable names a policy for every run.
const PolicyVariable = "AGENT_COLLAB_POLICY"

// PolicyFile is a policy as it was read from a path.
type PolicyFile struct {
	Path   string         `json:"path"`
	Policy *policy.Policy `json:"policy"`
}

// Policies all hold together: a plan's own can add to that of the environment, and not replace it.
type Policies []PolicyFile

// ReadPolicies reads the environment's policy, if it names one, and those at the paths.
func ReadPolicies(env process.Env, paths ...string) (Policies, error) {
	var all Policies
	for _, path := range append([]string{env.Get(PolicyVariable)}, paths...) {
		if path == "" || slices.Contains(all.Paths(), path) {
			continue
		}
		p, err := policy.Read(path)
		if err != nil {
			return nil, fmt.Errorf("the policy %s cannot be read, so nothing may run: %w", path, err)
		}
		all = append(all, PolicyFile{Path: path, Policy: p})
	}
	return all, nil
}

// Paths gives where they were read.
func (ps Policies) Paths() (paths []string) {
	for _, file := range ps {
		paths = append(paths, file.Path)
	}
	return paths
}

// With adds the policies of another machine, whose paths mean nothing here.
func (ps Policies) With(others Policies) Policies {
	for _, other := range others {
		if !slices.ContainsFunc(ps, func(own PolicyFile) bool { return own.Policy.Hash == other.Policy.Hash }) {
			ps = append(slices.Clip(ps), PolicyFile{Policy: other.Policy})
		}
	}
	return ps
}

// Signing gives those that pin keys, and so take only a signed approval.
func (ps Policies) Signing() (signing Policies) {
	for _, file := range ps {
		if len(file.Policy.KeyHashes) > 0 {
			signing = append(signing, file)
		}
	}
	return signing
}

// Tightest gives the least of usual and of one limit of each policy.
func (ps Policies) Tightest(usual int, limit func(policy.Limits) int64) int {
	for _, file := range ps {
		usual = int(min(int64(usual), limit(file.Policy.Limits)))
	}
	return usual
}

// expand gives the name of a variable that is not set, if there is one.
func expand(written string, env process.Env) (expanded, unset string) {
	expanded = os.Expand(written, func(name string) string {
		if env.Get(name) == "" {
			unset = name
		}
		return env.Get(name)
	})
	return expanded, unset
}

func (r *Resolution) resolvePolicies(root string, env process.Env) {
	path, unset := expand(r.Manifest.Plan.PolicyRef, env)
	if unset != "" {
		path = ""
	} else if path != "" && !filepath.IsAbs(path) {
		path = filepath.Join(root, path)
	}
	var err error
	if r.Policies, err = ReadPolicies(env, path); err != nil {
		r.Lacks = append(r.Lacks, err)
	} else if unset != "" && r.Policies == nil {
		r.Notes = append(r.Notes, fmt.Sprintf("No policy applies: policy_ref names %s, which is not set.", unset))
	}
	for _, file := range r.Policies {
		r.Manifest.Policies = append(r.Manifest.Policies, file.Policy.Hash)
	}
}

// CheckpointPath gives the path in the checkout to which the checkpoint is copied, if there is to be one.
// Lanes changes no tracked file of the user's, so that has to be an ignored one.
func (r *Resolution) CheckpointPath(ctx context.Context, checkout git.Checkout, env process.Env) string {
	path, unset := expand(r.Manifest.Plan.CheckpointRef, env)
	if path == "" || unset != "" || r.Policies == nil {
		return ""
	}
	if inside, err := filepath.Rel(checkout.Root, path); err == nil {
		path = inside
	}
	if !filepath.IsLocal(path) || !checkout.Ignores(ctx, path) {
		r.Notes = append(r.Notes, fmt.Sprintf("The checkpoint is not copied to %s, which is not an ignored path in the repository.", path))
		return ""
	}
	return filepath.Clean(path)
}

// SetPrices takes the prices of the plan's backends from the settings.
func (m *Manifest) SetPrices(s settings.Settings) {
	m.Prices = map[string]settings.Prices{}
	for _, task := range m.Plan.Tasks {
		if prices := s.Backends[task.Backend].Prices; prices.Input > 0 && prices.Output > 0 {
			m.Prices[task.Backend] = prices
		}
	}
}

// Unmetered says why the budget could not be held to for these tasks, if it could not.
func (m *Manifest) Unmetered(tasks []plan.Task) (lacks []error) {
	budget, seen := m.Plan.Budget, map[string]bool{}
	for _, task := range tasks {
		b := m.Backend(task.Backend)
		if _, priced := m.Prices[task.Backend]; priced || b == nil || task.IsCommand() || seen[task.Backend] {
			continue
		}
		seen[task.Backend] = true
		const mend = "give its prices in your settings, as backends.%[1]s.prices: {input: USD, output: USD} for a million tokens"
		if traits := b.Traits(); budget.USD > 0 && !traits.Costs {
			lacks = append(lacks, fmt.Errorf("the backend %s reports no cost, so a budget in dollars cannot be held; "+mend, task.Backend))
		} else if budget.Tokens > 0 && !traits.Agent {
			lacks = append(lacks, fmt.Errorf("the backend %s is not known to report its tokens, so a budget of them cannot be held; if it does, "+mend, task.Backend))
		}
	}
	return lacks
}
