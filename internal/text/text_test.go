package text

import (
	"errors"
	"io"
	"strings"
	"testing"
	"testing/iotest"
)

func TestFormatting(t *testing.T) {
	for name, tt := range map[string]struct{ got, want string }{
		"Safe keeps text":            {Safe("a\tb\n文"), "a\tb\n文"},
		"Safe spells out escapes":    {Safe("\x1b[2J\x7f\u009b"), `\x1b[2J\x7f\x9b`},
		"Safe spells out reordering": {Safe("a\u202eb"), `a\u202eb`},
		"Safe folds only CRLF":       {Safe("a\r\nb\rc\r"), "a\nb\\x0dc\\x0d"},
		"Safe replaces broken bytes": {Safe("a\x9bb"), "a\ufffdb"},
		"Head at its limit":          {Head("一二三", 3), "一二三"},
		"Head counts characters":     {Head("一二三四", 3), "一二…"},
		"Head without room":          {Head("a", 0), ""},
		"Line folds space":           {Line(" a\n\tb  c ", 9), "a b c"},
		"Words at their limit":       {Words("a b\nc", 3), "a b\nc"},
		"Words cut":                  {Words("a b c", 2), "a b…"},
		"Words without spaces":       {Words(strings.Repeat("字", 11), 1), strings.Repeat("字", 9) + "…"},
		"LastLines":                  {LastLines("a\nb\nc\n\n", 2), "b\nc"},
		"LastLines of too few":       {LastLines("a", 2), "a"},
		"List at its limit":          {List([]string{"a", "b"}, 2), "a, b"},
		"List counts the rest":       {List([]string{"a", "b", "c"}, 1), "a and 2 more"},
		"Count":                      {Count(1, "lane") + ", " + Count(0, "lane"), "1 lane, 0 lanes"},
		"Suggest mends a slip":       {Suggest("GAOL", []string{"tasks", "goal"}), `did you mean "goal"?`},
		"Suggest lists the choices":  {Suggest("x", []string{"b", "a"}), "use one of: a, b"},
		"Suggest goes by characters": {Suggest("测试", []string{"文档"}), "use one of: 文档"},
	} {
		if tt.got != tt.want {
			t.Errorf("%s: got %q, want %q", name, tt.got, tt.want)
		}
	}
}

func TestCopyPassesOnWhatCameBeforeAnError(t *testing.T) {
	broken := errors.New("broken")
	var out strings.Builder
	err := Copy(&out, io.MultiReader(iotest.OneByteReader(strings.NewReader("文\r\nb")), iotest.ErrReader(broken)))
	if !errors.Is(err, broken) || out.String() != "文\nb" {
		t.Errorf("copied %q, %v", out.String(), err)
	}
}
