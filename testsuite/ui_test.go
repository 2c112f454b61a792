package testsuite

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"go.temporal.io/api/enums/v1"

	"lanes/internal/record"
)

func (w *world) uiAddress(args ...string) *url.URL {
	w.t.Helper()
	return must(url.Parse(strings.TrimSpace(w.lanes(append([]string{"ui", "--print"}, args...)...).exits(0).stdout.String())))
}

// fetch sends one request and follows no redirect. Headers come in pairs.
func fetch(t *testing.T, method, address string, headers ...string) (*http.Response, string) {
	t.Helper()
	request := must(http.NewRequestWithContext(t.Context(), method, address, strings.NewReader("{}")))
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	request.Host = request.Header.Get("Host")
	response, err := (&http.Transport{DisableKeepAlives: true}).RoundTrip(request)
	check(t, err)
	defer func() { check(t, response.Body.Close()) }()
	return response, string(must(io.ReadAll(response.Body)))
}

func TestTheUIIsGuardedAndReadOnly(t *testing.T) {
	w := newWorld(t)
	equal(t, "the page without runs", w.uiAddress().Path, "/namespaces/default/workflows")
	w.lanes("ui", "nothing").exits(2).says("no run")
	w.lanes("run", w.plan(writers(1, "verify: 'true'")), "--id", "waits").exits(3)
	address := w.uiAddress("wai")
	equal(t, "a second address", w.uiAddress().String(), address.String())

	admitted, _ := fetch(t, "GET", address.String())
	given := admitted.Cookies()[0]
	equal(t, "the cookie", fmt.Sprint(given.HttpOnly, given.SameSite == http.SameSiteStrictMode), "true true")
	equal(t, "the redirect", admitted.Header.Get("Location"), strings.Split(address.String(), "?")[0])
	site, cookie := "http://"+address.Host, given.Name+"="+given.Value
	workflows := site + "/api/v1/namespaces/default/workflows/"
	workflow := workflows + strings.Split(address.EscapedPath(), "/")[4]
	for _, test := range []struct {
		what, method, address string
		headers               []string
		want                  int
	}{
		{"no token", "GET", workflow, nil, 401},
		{"no token for a page", "GET", site + "/", nil, 401},
		{"a wrong token", "GET", site + "/?token=x", nil, 401},
		{"a wrong cookie", "GET", workflow, []string{"Cookie", given.Name + "="}, 401},
		{"the cookie", "GET", workflow, []string{"Cookie", cookie}, 200},
		{"another host", "GET", workflow, []string{"Cookie", cookie, "Host", "example.com:" + address.Port()}, 403},
		{"a query", "POST", workflow + "/query/progress", []string{"Cookie", cookie}, 200},
		{"a query from another site", "POST", workflow + "/query/progress", []string{"Cookie", cookie, "Origin", "http://example.com"}, 403},
		{"a signal", "POST", workflow + "/signal/authorize", []string{"Cookie", cookie}, 405},
		{"a termination", "POST", workflow + "/terminate", []string{"Cookie", cookie}, 405},
		{"a start whose id looks like a query", "POST", workflows + "a%2Fquery%2Fb", []string{"Cookie", cookie}, 403},
	} {
		response, _ := fetch(t, test.method, test.address, test.headers...)
		equal(t, test.what, response.StatusCode, test.want)
	}
	page, _ := fetch(t, "GET", site+"/", "Cookie", cookie)
	contains(t, strings.Join(page.Header.Values("Content-Security-Policy"), ","), "default-src 'self'", "frame-ancestors 'self'")
	equal(t, "status", w.record(0, "status").Status, record.RunWaiting)

	w.killEngine()
	_, described := fetch(t, "GET", workflow, "Cookie", cookie)
	contains(t, described, "WORKFLOW_EXECUTION_STATUS_RUNNING")

	w.lanes("engine", "stop").exits(0)
	w.eventually("the UI to go with the engine", func() bool { return len(w.processes()) == 0 })
	w.setenv("BROWSER=mark")
	w.script("mark", `echo "$1" >> "$MARKS/opened"`)
	next := w.lanes("ui").exits(0).stdout.String()
	omits(t, next, given.Value)
	w.awaitMarks("opened", 1)
	equal(t, "what the browser got", w.marked("opened")[0]+"\n", next)
}

func TestTheUIShowsARunInChromiumAndItsTextStaysText(t *testing.T) {
	w := newWorld(t)
	var fetched atomic.Int32
	elsewhere := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { fetched.Add(1) }))
	defer elsewhere.Close()
	markup := fmt.Sprintf(`<img src=%s/a> ![b](%[1]s/b) [c](%[1]s/c) <h1>big</h1>`, elsewhere.URL)
	w.setenv("MARKUP=" + markup)
	w.lanes("run", w.plan(`
goal: "Tidy up `+markup+`"
verify: "true"
tasks:
  - {id: good, run: 'echo "$MARKUP" > good; cat good', files_in_scope: good, acceptance: test -s good}
  - {id: broken, run: 'echo "$MARKUP"; exit 1', files_in_scope: broken, acceptance: "true"}
  - {id: slow, description: "`+markup+`", run: 'await go; echo 1 > slow', files_in_scope: slow, acceptance: test -s slow}
`), "--id", "tidy", "--yes", "--detach").exits(0)
	w.awaitLane("tidy", "good", record.LaneSuccess)
	w.awaitLane("tidy", "broken", record.LaneFailed)

	address := w.uiAddress("tidy")
	site := "http://" + address.Host
	run := site + strings.TrimSuffix(address.EscapedPath(), "/user-metadata")
	b := w.openBrowser()
	see := func(page, name string, parts ...string) {
		t.Helper()
		b.visit(page).shows(name, parts...)
		omits(t, b.each(`[...d.querySelectorAll("img, a")].map(e => e.src || e.href)`), elsewhere.URL)
		omits(t, b.each(`[...d.querySelectorAll("h1")].map(e => "heading " + e.innerText)`), "heading big")
	}
	see(address.String(), "details", "tidy@", "RUNNING", "Goal: Tidy up "+markup, "Digest: ", "good\tdelegated-executor\tcommand\tsuccess", "failed agent_error")
	see(run+"/timeline", "timeline", "Preflight", "good", "broken", "slow")
	see(run+"/search-attributes", "attributes", "LanesRepository", "LanesRun")
	w.release("go")
	w.lanes("wait").exits(1)
	see(run+"/relationships", "lanes", "/good", "/broken", "/slow")
	see(site+"/namespaces/default/workflows", "list", "tidy@", "/good")
	see(site+"/namespaces/default/workflows?query="+url.QueryEscape(`ExecutionStatus="Failed" AND LanesRole="delegated-executor"`), "failed", "/broken")
	see(b.each(`[...d.querySelectorAll("a")].find(a => a.innerText.endsWith("/broken"))?.href`), "lane", "FAILED", "agent_error")
	var launches []enums.EventType
	for history := w.temporal().GetWorkflowHistory(t.Context(), w.workflowID("tidy", 1)+"/broken", "", false, 0); history.HasNext(); {
		launches = append(launches, must(history.Next()).GetEventType())
	}
	equal(t, "whether the launch shows as failed", slices.Contains(launches, enums.EVENT_TYPE_ACTIVITY_TASK_FAILED), true)

	w.loop(1, fmt.Sprintf(counting, "true", "echo $LANES_ROUND > n"), "exit 7 # "+markup, "--max-rounds", "2")
	see(w.uiAddress("r").String(), "loop", "Goal: ", "Until: exit 7 # <img", "Rounds so far: 2")

	equal(t, "requests for what the text names", fetched.Load(), 0)
	for _, request := range b.requests {
		if !strings.HasPrefix(request, site+"/") && !strings.HasPrefix(request, "data:") {
			t.Errorf("the page asked for %s", request)
		}
	}
}

func TestTheUIAndTheDoctorReachACluster(t *testing.T) {
	f := newFleet(t)
	f.lanes("doctor").exits(1).says("✓ cluster", "no worker serves this repository")
	f.machine("host").work()
	f.eventually("the worker", func() bool { return f.lanes("doctor").code() == 0 })
	f.record(0, "run", f.plan(writers(1, "verify: 'true'")), "--yes", "--id", "far-away")
	other := f.machine("other")
	address := other.uiAddress("far")
	admitted, _ := fetch(t, "GET", address.String())
	_, listed := fetch(t, "GET", "http://"+address.Host+"/api/v1"+strings.Join(strings.Split(address.EscapedPath(), "/")[:5], "/"), "Cookie", admitted.Header.Get("Set-Cookie"))
	contains(t, listed, "far-away@", "WORKFLOW_EXECUTION_STATUS_COMPLETED")
	equal(t, "an engine", other.engine().Running, false)
}
