package role

import (
	"path/filepath"
	"regexp"

	"lanes/internal/yamlfile"
)

// Read takes in the `roles` of a project's defaults. One that exists keeps what is not set anew.
func (s Set) Read(v yamlfile.Value) error {
	entries, err := v.Entries()
	if err != nil {
		return err
	}
	for _, entry := range entries {
		r, known := s[entry.Key]
		if !known {
			r = Role{Name: entry.Key, Tier: Standard, MayReview: true}
		}
		r.Origin = filepath.Base(entry.File)
		err := yamlfile.Fields{
			"description": yamlfile.Text(&r.Description), "instructions": yamlfile.Text(&r.Instructions), "tier": yamlfile.OneOf(&r.Tier, Tiers...),
			"writes": yamlfile.Bool(&r.Writes), "gathers": yamlfile.Bool(&r.Gathers),
			"reviews": func(v yamlfile.Value) error { r.MayReview = false; return yamlfile.Bool(&r.Reviews)(v) },
		}.Read(entry.Value)
		switch {
		case err != nil:
			return err
		case !nameShape.MatchString(r.Name):
			return entry.Errorf("%q cannot name a role; use letters, digits and . _ -", r.Name)
		case r.Instructions == "":
			return entry.Errorf("the role %s has no `instructions`; say what its lanes are to do", r.Name)
		case r.Name == Reviewer && !r.Reviews:
			return entry.Errorf("the role %s has to review: it is what judges success_criteria", r.Name)
		case r.Writes && (r.Reviews || r.Gathers):
			return entry.Errorf("the role %s writes, so it can neither review nor gather; remove one", r.Name)
		}
		s[r.Name] = r
	}
	return nil
}

var nameShape = regexp.MustCompile(`^[\pL\pN._-]+$`)
