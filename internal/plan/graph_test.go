package plan

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
)

const linked = head + `
- {id: docs, run: r, acceptance: ok, files_in_scope: docs, depends_on: api}
- {id: api, run: r, acceptance: ok, files_in_scope: src/api}
- {id: db, run: r, acceptance: ok, files_in_scope: src/db}
- {id: fmt, run: r, acceptance: ok, files_in_scope: src}
- {id: lint, run: r, acceptance: ok, files_in_scope: src}
- {id: look, run: r, role: synthesizer, files_in_scope: src}
- {id: review, run: r, role: reviewer, depends_on: [docs, look, docs]}
`

func TestGraph(t *testing.T) {
	g := parse(t, linked).Graph()
	var got []string
	for _, lane := range g.Order {
		n := g.Nodes[lane]
		got = append(got, fmt.Sprint(n.ID, " ", g.IDs(g.InOrder(n.Needs)), g.IDs(g.InOrder(n.Follows)), g.IDs(n.After), g.IDs(g.InOrder(n.Reviews))))
	}
	want := []string{ // needs, follows, after, reviews
		"api [] [] [] []",
		"docs [api] [api] [] []",
		"db [] [] [] []",
		"fmt [] [api db] [api db] []",
		"lint [] [api db fmt] [fmt] []",
		"look [] [] [] []",
		"review [api docs look] [api docs look] [] [docs]",
	}
	if !slices.Equal(got, want) {
		t.Errorf("graph:\n%s\nwant:\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}

func TestLanesWithResultsComeFirst(t *testing.T) {
	p := parse(t, linked)
	for name, tt := range map[string]struct {
		first []int
		want  string
	}{
		"in the order given":            {[]int{4, 2}, "[lint db api docs fmt look review]"},
		"but never before a dependency": {[]int{6, 2}, "[db api docs fmt lint look review]"},
	} {
		if g := p.Graph(tt.first...); fmt.Sprint(g.IDs(g.Order)) != tt.want || !slices.Equal(g.Order, p.Order(tt.first...)) {
			t.Errorf("%s: order = %v, want %s", name, g.IDs(g.Order), tt.want)
		}
	}
	if g := p.Graph(4); !g.Nodes[1].Follows.Test(4) || g.Nodes[4].Follows.Any() {
		t.Errorf("api follows %v and lint %v, want api on top of lint", g.Nodes[1].Follows, g.Nodes[4].Follows)
	}
}

func TestDensestGraphFitsInAHistory(t *testing.T) {
	data, err := json.Marshal(parse(t, manyTasks(MaxTasks, "run: r, files_in_scope: src, success_criteria: clear")).Graph())
	if err != nil || len(data) > 2<<20 {
		t.Fatalf("%d bytes, %v", len(data), err)
	}
	var back Graph
	if err := json.Unmarshal(data, &back); err != nil || back.Nodes[999].Follows.Count() != 999 || !back.Nodes[1999].Reviews.Test(999) {
		t.Errorf("the graph lost its relations in JSON: %v", err)
	}
}

func BenchmarkLoadAndOrder(b *testing.B) {
	many := func(format string, n int) string {
		patterns := make([]string, n)
		for i := range patterns {
			patterns[i] = fmt.Sprintf(format, i)
		}
		return "[" + strings.Join(patterns, ",") + "]"
	}
	const task = "run: r, acceptance: ok, files_in_scope: "
	for name, file := range map[string]string{
		"ordinary":       manyTasks(MaxTasks, task+many("src/p#/f%d.go", 5)),
		"nasty classes":  manyTasks(MaxTasks, task+"'"+strings.Repeat("[ab]", 230)+"?#?'"),
		"nasty patterns": manyTasks(MaxTasks, task+many("'?#-%d?'", 80)),
		"nasty holes":    manyTasks(2, task+many("'*%d*'", 26000)+", files_out_of_scope: "+many("'*%d*'", 26000)),
	} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				parse(b, file).Graph()
			}
		})
	}
}
