package yamlfile

import (
	"fmt"
	"reflect"
	"strings"
	"testing"
	"time"
)

type sample struct {
	Name, Mode string
	Items      []string
	Count      int
	Amount     float64
	Wait       time.Duration
}

func read(file string) (s sample, err error) {
	root, err := Parse("f.yml", []byte(file))
	if err == nil {
		err = Fields{
			"name": Text(&s.Name), "mode": OneOf(&s.Mode, "on", "off"), "items": List(&s.Items, Text),
			"count": Count(&s.Count), "amount": Amount(&s.Amount), "wait": Duration(&s.Wait),
		}.Read(root)
	}
	return s, err
}

func TestRead(t *testing.T) {
	for name, tt := range map[string]struct {
		file string
		want sample
	}{
		"empty file":             {"# nothing\n", sample{}},
		"keys without values":    {"name:\ncount: ~\nitems:\n", sample{}},
		"each kind":              {"mode: off\ncount: 3\namount: 2.5\nwait: 1h 30m", sample{Mode: "off", Count: 3, Amount: 2.5, Wait: 90 * time.Minute}},
		"scalars as written":     {"items: [007, 1.10, true, 2026-01-02]", sample{Items: []string{"007", "1.10", "true", "2026-01-02"}}},
		"a lone value as a list": {"items: a b", sample{Items: []string{"a b"}}},
		"a block with CRLF":      {"name: |\r\n  a\r\n  b\r\n", sample{Name: "a\nb"}},
		"UTF-16":                 {"\xff\xfen\x00a\x00m\x00e\x00:\x00 \x00x\x00", sample{Name: "x"}},
		"empty documents":        {"---\n---\nname: x\n---\n", sample{Name: "x"}},
		"a quoted !":             {`name: "! grep x"`, sample{Name: "! grep x"}},
		"own keys beat merged":   {"<<: [{name: a, count: 1}, {count: 2, mode: on}]\nname: b", sample{Name: "b", Count: 1, Mode: "on"}},
	} {
		t.Run(name, func(t *testing.T) {
			if got, err := read(tt.file); err != nil || !reflect.DeepEqual(got, tt.want) {
				t.Errorf("got %+v, %v, want %+v", got, err, tt.want)
			}
		})
	}
}

func TestErrorsGiveLineAndMend(t *testing.T) {
	bomb := "a0: &a0 [x, x]\n"
	for i := range 60 {
		bomb += fmt.Sprintf("a%d: &a%[1]d [*a%d, *a%[2]d]\n", i+1, i)
	}
	for name, tt := range map[string]struct {
		file string
		line int
		want string
	}{
		"not a mapping":       {"\n- a", 2, "must be a mapping"},
		"unknown key":         {"name: a\ncuont: 1", 2, `did you mean "count"?`},
		"repeated key":        {"name: a\n\nname: b", 3, "already on line 1"},
		"mapping for text":    {"items:\n  - echo a: b", 2, "in quotes"},
		"list for text":       {"name: [a]", 1, "not a list"},
		"bare !":              {"\nitems: ! grep x", 2, "put the whole value in quotes"},
		"! joined to a word":  {"items:\n  - !grep x", 2, "put the whole value in quotes"},
		"! and one word":      {"items:\n  - !src/gen", 2, "put the whole value in quotes"},
		"! before a quote":    {`items: ! "./check"`, 1, "put the whole value in quotes"},
		"! before a bracket":  {"items: ! [ a = b ]", 1, "put the whole value in quotes"},
		"NUL":                 {`name: "a\0"`, 1, "NUL"},
		"unknown choice":      {"mode: yes", 1, "use one of: on, off"},
		"count of zero":       {"count: 0", 1, "1 or more"},
		"fraction as a count": {"count: 1.5", 1, "whole number"},
		"amount with a sign":  {"amount: $5", 1, "such as 2.50"},
		"amount not a number": {"amount: NaN", 1, "above 0"},
		"time without a unit": {"wait: 30", 1, "with its unit"},
		"unquoted glob":       {"name: a\nitems: [*.go]", 2, "starts with *"},
		"unquoted **":         {"items:\n  - **/*.go", 2, "starts with *"},
		"tab":                 {"items:\n\t- a", 2, "not tabs"},
		"colon in a value":    {"\nname: fix: it", 2, `contains ": "`},
		"open quote":          {"count: 1\nname: \"a\nmode: on\n", 2, "close the quote"},
		"open bracket":        {"count: 1\nitems: [a, b\nmode: on\nname: x\n", 2, "close the"},
		"no-break space":      {"name:\u00a0a\ncount: 1", 1, "replace it with an ordinary one"},
		"Latin-1":             {"count: 1\nname: caf\xe9 au lait\n", 2, "save the file as UTF-8"},
		"control character":   {"count: 1\nname: \x1b[0m", 2, "remove them"},
		"two documents":       {"name: a\n---\nname: b", 3, "keep one"},
		"alias inside itself": {"items: &a\n  - *a", 2, "inside its own anchor"},
		"alias bomb":          {bomb, 18, "limit of 1 MiB"},
		"large file":          {strings.Repeat("#", MaxSize+1), 1, "limit of 1 MiB"},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := read(tt.file)
			if at := fmt.Sprintf("f.yml:%d: ", tt.line); err == nil || !strings.HasPrefix(err.Error(), at) || !strings.Contains(err.Error(), tt.want) {
				t.Errorf("error = %v, want %s…%s", err, at, tt.want)
			}
		})
	}
}
