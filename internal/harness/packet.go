package harness

import (
	"bytes"
	"cmp"
	_ "embed"
	"regexp"
	"strings"
	"text/template"

	"lanes/internal/plan"
	"lanes/internal/text"
)

//go:embed packet.md.tmpl
var layout string

// packet gives a task as Markdown that a worker of any harness can go by.
func packet(p *plan.Plan, task *plan.Task) ([]byte, error) {
	t, err := template.New("packet").Funcs(template.FuncMap{
		"line": func(s string) string { return text.Line(s, 120) },
		"list": func(items []string, none string) string { return cmp.Or(strings.Join(items, ", "), none) },
		"item": func(s string) string { return strings.ReplaceAll(s, "\n", "\n  ") },
	}).Parse(layout)
	if err != nil {
		return nil, err
	}
	var out bytes.Buffer
	err = t.Execute(&out, struct {
		*plan.Task
		Plan     *plan.Plan
		PlanFile string
	}{task, p, plan.DefaultFile})
	return out.Bytes(), err
}

var slugWord = regexp.MustCompile(`[a-z0-9]+`)

// slug gives a name that is safe in a path.
func slug(name string) string {
	joined := strings.Join(slugWord.FindAllString(strings.ToLower(name), -1), "-")
	return cmp.Or(joined[:min(len(joined), 64)], "task")
}
