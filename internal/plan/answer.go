package plan

// Conclusions gives the ids of the lanes whose reports no other lane takes
// further. A review of a writer is a check on that lane and no conclusion of its own.
func (p *Plan) Conclusions() []string {
	index, used := p.Index(), map[string]bool{}
	for _, t := range p.Tasks {
		if t.Role.Reviews && p.dependsOnWriter(&t, index) {
			used[t.ID] = true
			continue
		}
		for _, id := range t.DependsOn {
			used[id] = true
		}
	}
	var ids []string
	for _, t := range p.Tasks {
		if !used[t.ID] {
			ids = append(ids, t.ID)
		}
	}
	return ids
}
