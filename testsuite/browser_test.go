package testsuite

import (
	"bufio"
	"encoding/json"
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

var screenshots = flag.String("screenshots", "", "a folder for pictures of the pages that the tests open")

// browser is a tab of headless Chromium, driven by the DevTools protocol over a pipe.
type browser struct {
	w        *world
	commands *os.File
	answers  *os.File
	reader   *bufio.Reader
	session  string
	calls    int
	// requests has the address of all that the tab has asked for.
	requests []string
}

func (w *world) openBrowser() *browser {
	w.t.Helper()
	program, err := exec.LookPath("chromium")
	if err != nil {
		lacks(w.t, "chromium")
	}
	cmd := w.command(program, "--headless", "--remote-debugging-pipe", "--user-data-dir="+filepath.Join(w.root, "chromium"), "--window-size=1400,1100",
		"--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking", "--disable-component-update", "--disable-sync",
		"--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1")
	if os.Geteuid() == 0 {
		cmd.Args = append(cmd.Args, "--no-sandbox")
	}
	theirCommands, commands, err := os.Pipe()
	check(w.t, err)
	answers, theirAnswers, err := os.Pipe()
	check(w.t, err)
	defer theirCommands.Close()
	defer theirAnswers.Close()
	cmd.Env, cmd.ExtraFiles = append(cmd.Env, "PATH=/usr/bin:/bin"), []*os.File{theirCommands, theirAnswers} // it is started by a script
	check(w.t, cmd.Start())
	w.t.Cleanup(func() {
		_, _ = commands.Close(), answers.Close() // which ends it
		_ = cmd.Wait()
	})
	b := &browser{w: w, commands: commands, answers: answers, reader: bufio.NewReader(answers)}
	var tab struct{ TargetID, SessionID string }
	b.call("Target.createTarget", map[string]any{"url": "about:blank"}, &tab)
	b.call("Target.attachToTarget", map[string]any{"targetId": tab.TargetID, "flatten": true}, &tab)
	b.session = tab.SessionID
	b.call("Network.enable", nil, &struct{}{})
	return b
}

// call leaves result alone if the page went away meanwhile.
func (b *browser) call(method string, params map[string]any, result any) {
	b.w.t.Helper()
	b.calls++
	must(b.commands.Write(append(must(json.Marshal(struct {
		ID      int            `json:"id"`
		Session string         `json:"sessionId,omitempty"`
		Method  string         `json:"method"`
		Params  map[string]any `json:"params,omitempty"`
	}{b.calls, b.session, method, params})), 0)))
	check(b.w.t, b.answers.SetReadDeadline(time.Now().Add(patience)))
	for {
		data, err := b.reader.ReadBytes(0)
		check(b.w.t, err)
		var message struct {
			ID     int
			Method string
			Result json.RawMessage
			Params struct{ Request struct{ URL string } }
		}
		check(b.w.t, json.Unmarshal(data[:len(data)-1], &message))
		if message.Method == "Network.requestWillBeSent" {
			b.requests = append(b.requests, message.Params.Request.URL)
		} else if message.ID == b.calls {
			if message.Result != nil {
				check(b.w.t, json.Unmarshal(message.Result, result))
			}
			return
		}
	}
}

func (b *browser) visit(address string) *browser {
	b.call("Page.navigate", map[string]any{"url": address}, &struct{}{})
	return b
}

// each joins what a JavaScript expression gives for the page and each of its frames, which it knows as d.
func (b *browser) each(expression string) string {
	var answer struct{ Result struct{ Value string } }
	b.call("Runtime.evaluate", map[string]any{"expression": `[document, ...[...document.querySelectorAll("iframe")].map(f => f.contentDocument)]
		.filter(d => d?.body).map(d => ` + expression + `).join("\n")`}, &answer)
	return answer.Result.Value
}

// shows waits until the page has all the parts as text.
func (b *browser) shows(name string, parts ...string) *browser {
	b.w.t.Helper()
	var shown string
	defer func() {
		if b.w.t.Failed() {
			b.w.t.Logf("the page shows:\n%s", shown)
		}
	}()
	b.w.eventually("the page to show "+strings.Join(parts, ", "), func() bool {
		shown = b.each("d.body.innerText")
		return !slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(shown, part) })
	})
	if *screenshots != "" {
		var picture struct{ Data []byte }
		b.call("Page.captureScreenshot", nil, &picture)
		b.w.writeAt(filepath.Join(*screenshots, name+".png"), string(picture.Data))
	}
	return b
}
