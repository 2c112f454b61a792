package yamlfile

import (
	"strings"
	"testing"
)

func TestEditsKeepTheRestOfTheFile(t *testing.T) {
	const commented = "# mine\na: 1 # why\n\n# about b\nb:\n  c: x\n\nd: [y, z]\n# the end\n"
	for name, c := range map[string]struct{ before, key, value, after string }{
		"no file":           {"", "b.c", "x", "b:\n  c: x\n"},
		"only comments":     {"# mine\n", "a", "1", "# mine\n\na: 1\n"},
		"replace":           {commented, "a", "2", strings.Replace(commented, "a: 1", "a: 2", 1)},
		"add inside":        {commented, "b.e", "f", strings.Replace(commented, "c: x\n", "c: x\n  e: f\n", 1)},
		"under a bad value": {"a: 1 # why\n", "a.b", "2", "a: # why\n  b: 2\n"},
		"stays text":        {"", "a", "! b: #c", "a: '! b: #c'\n"},
		"not null":          {"", "a", "~", "a: \"~\"\n"},
		"through an alias":  {"a: &x {b: 1, c: 2}\nd: *x\n", "d.b", "3", "a: &x {b: 1, c: 2}\nd: {b: 3, c: 2}\n"},
		"beside a merge":    {"a: &x {b: 1}\nd:\n  <<: *x\n", "d.b", "3", "a: &x {b: 1}\nd:\n  <<: *x\n  b: 3\n"},
		"unset the first":   {"# mine\na: 1\nb: 2\n", "a", "", "# mine\nb: 2\n"},
		"unset the only":    {"# mine\nb:\n  # inner\n  c: x\n", "b.c", "", "# mine\n# inner\n"},
		"unset all":         {"a: 1\n", "a", "", ""},
	} {
		t.Run(name, func(t *testing.T) {
			path := strings.Split(c.key, ".")
			got, err := Set("f", []byte(c.before), path, Literal(c.value))
			if c.value == "" {
				got, err = Unset("f", []byte(c.before), path)
			}
			if err != nil || string(got) != c.after {
				t.Errorf("got %q, %v\nwant %q", got, err, c.after)
			}
		})
	}
}

func TestAnEditNeverChangesAnotherKey(t *testing.T) {
	shared := []byte("a: &x {b: 1}\nd: *x\n")
	_, set := Set("f", shared, []string{"a", "b"}, Literal("2"))
	_, unset := Unset("f", shared, []string{"a"})
	for _, err := range []error{set, unset} {
		if err == nil || !strings.Contains(err.Error(), "anchor") {
			t.Errorf("got %v, want a refusal", err)
		}
	}
}
