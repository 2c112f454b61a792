package cli

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"

	"golang.org/x/term"

	"lanes/internal/text"
	"lanes/internal/view"
)

// console is the one way to the user's terminal. All that passes through it has
// its control characters spelled out, whoever wrote it.
type console struct {
	in, out, err *os.File
	json         bool
	// diverted says that text for people goes to stderr, because only that is their terminal.
	diverted bool
	// documented says that stdout has had its one JSON document.
	documented bool
}

// prose is where text for people goes.
func (c *console) prose() *os.File {
	if c.json || c.diverted {
		return c.err
	}
	return c.out
}

// show prints a command's result.
func (c *console) show() view.Printer { return printerFor(c.prose()) }

func printerFor(file *os.File) view.Printer { return view.To(file).Within(widthOf(file)) }

// widthOf is zero unless the file is a terminal.
func widthOf(file *os.File) int {
	width, _, _ := term.GetSize(int(file.Fd()))
	return width
}

// say prints a line of a command's result.
func (c *console) say(format string, args ...any) { c.show().Say(format, args...) }

// tell prints a line of progress or advice.
func (c *console) tell(format string, args ...any) { printerFor(c.err).Say(format, args...) }

// report prints value under --json, and otherwise calls show.
func (c *console) report(value any, show func()) error {
	if !c.json {
		show()
		return nil
	}
	var encoded strings.Builder
	encoder := json.NewEncoder(&encoded)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	if err := encoder.Encode(value); err != nil {
		return err
	}
	c.documented = true
	out := bufio.NewWriter(c.out)
	for _, r := range encoded.String() {
		if text.IsControl(r) { // JSON itself escapes only those of ASCII
			_, _ = fmt.Fprintf(out, `\u%04x`, r)
		} else {
			_, _ = out.WriteRune(r)
		}
	}
	return out.Flush()
}

func (c *console) fail(err error, code exitCode) {
	c.tell("lanes: %v", err)
	// A command line that could not be parsed has not set the flag.
	if c.json = c.json || slices.Contains(os.Args[1:], "--json"); !c.documented {
		_ = c.report(struct {
			Error    string `json:"error"`
			ExitCode int    `json:"exit_code"`
		}{err.Error(), int(code)}, func() {})
	}
}

func isTerminal(file *os.File) bool { return term.IsTerminal(int(file.Fd())) }

// converse sends text to where a person will see it, even if stdout is a pipe or a file, until end is called.
func (c *console) converse() (end func()) {
	c.diverted = isTerminal(c.in) && isTerminal(c.err) && !isTerminal(c.out)
	return func() { c.diverted = false }
}

// interactive reports whether a person can see a question and answer it.
func (c *console) interactive() bool { return isTerminal(c.in) && isTerminal(c.prose()) }

// answer is a word that a person can type, in full or by its first letter.
type answer string

const (
	noAnswer answer = ""
	yes      answer = "yes"
	no       answer = "no"
	edit     answer = "edit"
)

func (c *console) ask(ctx context.Context, question string) answer {
	return c.choose(ctx, question, yes, no)
}

// choose asks until it gets one of the choices, or the input ends.
func (c *console) choose(ctx context.Context, question string, choices ...answer) answer {
	hint := "y/n"
	if slices.Contains(choices, edit) {
		hint += "/e(dit)"
	}
	answers := make(chan answer, 1)
	go func() {
		defer close(answers)
		c.show().Ask("%s [%s]", question, hint)
		for lines := bufio.NewScanner(c.in); lines.Scan(); c.show().Print("Answer %s: ", strings.ReplaceAll(hint, "/", " or ")) {
			typed := answer(strings.ToLower(strings.TrimSpace(lines.Text())))
			if i := slices.IndexFunc(choices, func(choice answer) bool { return typed == choice || typed == choice[:1] }); i >= 0 {
				answers <- choices[i]
				return
			}
		}
	}()
	given := noAnswer
	select {
	case given = <-answers:
	case <-ctx.Done():
	}
	if given == noAnswer {
		c.say("")
	}
	return given
}
