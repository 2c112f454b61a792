package testsuite

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"lanes/internal/record"
)

// standIn is a script that prints Claude Code's events. It plays what no
// scripted model can make the real program do on cue.
const standIn = `#!/bin/sh
cat > "$MARKS/brief-$LANES_LANE"
case "$*" in *--resume=*) mark launches "$LANES_LANE resumed";; *) mark launches "$LANES_LANE new";; esac
launch=$(grep -c "^$LANES_LANE " "$MARKS/launches")
session=$(cat /proc/sys/kernel/random/uuid); for word; do case $word in --resume=*) session=${word#*=};; esac; done
echo '{"type":"system","subtype":"init","session_id":"'$session'"}'
report() { echo '{"type":"result","is_error":false,"structured_output":{"status":"'$1'","summary":"Done in launch '$launch'."'"$2"'},"model_usage_since_last_result":{"m":{"inputTokens":'${TOKENS:-10}'}}}'; }
limit() {
  echo '{"type":"rate_limit_event","rate_limit_info":{"status":"rejected","resetsAt":'$(($(date +%s) + $1))'}}'
  echo '{"type":"assistant","error":"rate_limit"}'
  echo '{"type":"result","is_error":true,"api_error_status":429,"result":"Limit reached"}'
  exit 1
}
`

func (w *world) withStandIn(script string) {
	w.need("date")
	w.needProcessList()
	check(w.t, os.WriteFile(filepath.Join(w.bin, "claude"), []byte(standIn+script), 0o755))
}

func agents(ids ...string) string {
	plan := "goal: Work\nverify: 'true'\ntasks:\n"
	for _, id := range ids {
		plan += "  - {id: " + id + ", description: Work., files_in_scope: " + id + ", acceptance: 'true'}\n"
	}
	return plan
}

func launchStatuses(lane *record.Lane) (statuses []record.LaneStatus) {
	for _, launch := range lane.Launches {
		statuses = append(statuses, launch.Status)
	}
	return statuses
}

func TestAnAgentIsNotWaitedForOnceItsEventsHaveSaidAll(t *testing.T) {
	w := newWorld(t)
	w.withStandIn(`echo 1 > $LANES_LANE
case $LANES_LANE in
  lingers) report success;;
  logged-out) echo '{"type":"system","subtype":"api_retry","error_status":401,"error":"authentication_failed"}';;
esac
await never`)
	run := w.run(1, agents("lingers", "logged-out"))
	equal(t, "outcomes", outcomes(run), map[string]string{"lingers": "success", "logged-out": "failed agent_error"})
	contains(t, run.Lane("logged-out").Detail, "log in")
	w.wantNoProcesses()
}

func TestAMalformedReportGetsOneCorrectionInTheSameSession(t *testing.T) {
	w := newWorld(t)
	w.withStandIn(`echo $launch >> $LANES_LANE
if test $LANES_LANE$launch = mends2; then report success; else report finished; fi`)
	run := w.run(1, agents("mends", "persists"))
	equal(t, "outcomes", outcomes(run), map[string]string{"mends": "success", "persists": "failed no_report"})
	equal(t, "launches", sorted(w.marked("launches")), []string{"mends new", "mends resumed", "persists new", "persists resumed"})
	equal(t, "attempts and work", []any{run.Lanes[0].Attempts, w.git("show", "lanes/r:mends")}, []any{1, "1\n2"})
	contains(t, strings.Join(w.marked("brief-mends"), "\n"), "Your report could not be read", "finished")
}

func TestALimitParksTheLaneAndUsesNoAttempt(t *testing.T) {
	w := newWorld(t)
	w.withStandIn(`echo $launch >> a; test $launch = 2 || limit 2; report success`)
	w.run(0, agents("a"), "--detach")
	w.awaitMarks("launches", 1)
	w.killEngine()
	lane := w.record(0, "wait", "r").Lane("a")
	equal(t, "launches", w.marked("launches"), []string{"a new", "a resumed"})
	equal(t, "their statuses", launchStatuses(lane), []record.LaneStatus{record.LaunchLimited, record.LaneSuccess})
	equal(t, "attempts and work", []any{lane.Attempts, w.git("show", "lanes/r:a")}, []any{1, "1\n2"})
}

func TestALimitHoldsBackItsBackendOnlyAndShowsInStatus(t *testing.T) {
	w := newWorld(t)
	w.withStandIn(`echo 1 > $LANES_LANE; test -n "$OTHER_LOGIN" || limit 7200; report success`)
	w.run(0, agents("a")+`
  - {id: command, run: await go; echo 1 > c, files_in_scope: c, acceptance: "true"}
  - {id: b, description: Work., depends_on: command, files_in_scope: b, acceptance: "true"}
`, "--detach")
	parked := func(lane string) func() bool {
		return func() bool { return !w.record(0, "status", "r").Lane(lane).ResumeAt.IsZero() }
	}
	w.eventually("a to be parked", parked("a"))
	w.release("go")
	w.eventually("b to be held back", parked("b"))
	w.lanes("status", "r").exits(0).says("waits until", "claude is at its rate or usage limit")
	equal(t, "launches", w.marked("launches"), []string{"a new"})

	run := w.record(0, "cancel", "r")
	equal(t, "outcomes", outcomes(run), map[string]string{"a": "cancelled", "command": "success", "b": "cancelled"})
	equal(t, "work so far", w.git("show", run.Lane("a").Ref+":a"), "1")
	w.setenv("OTHER_LOGIN=1")
	w.record(0, "retry", "r")
}

func TestAParkedLaneLeavesItsSlotToOthersAndWaitsForOneToGoOn(t *testing.T) {
	w := newWorld(t)
	w.withStandIn(`echo 1 > a; test $launch = 2 || limit 1; mark order; report success`)
	w.run(0, agents("a")+`
  - {id: command, run: await go; mark order; echo 1 > c, files_in_scope: c, acceptance: "true"}
concurrency: 1
`, "--detach")
	w.awaitLane("r", "command", record.LaneRunning)
	w.eventually("the limit to end", func() bool { return w.record(0, "status", "r").Lane("a").ResumeAt.IsZero() })
	w.release("go")
	run := w.record(0, "wait", "r")
	equal(t, "the order", w.marked("order"), []string{"command", "a"})
	equal(t, "a cost that the agent does not give", run.Usage, record.Usage{InputTokens: 10})
}

func TestAShortLimitDoesNotEndALongerOne(t *testing.T) {
	w := newWorld(t)
	w.withStandIn(`case $LANES_LANE in long) await running; limit 7200;; short) mark running; await go; limit 3600;; esac; report success`)
	w.run(0, agents("long", "short")+`
  - {id: command, run: await both; echo 1 > c, files_in_scope: c, acceptance: "true"}
  - {id: held, description: Work., depends_on: command, files_in_scope: held, acceptance: "true"}
`, "--detach")
	resumeAt := func(lane string) (at time.Time) {
		w.eventually(lane+" to be parked", func() bool {
			at = w.record(0, "status", "r").Lane(lane).ResumeAt
			return !at.IsZero()
		})
		return at
	}
	long := resumeAt("long")
	w.release("go")
	resumeAt("short")
	w.release("both")
	equal(t, "the end of the hold", resumeAt("held"), long)
	w.record(0, "cancel", "r")
}

func TestABackendFromTheSettings(t *testing.T) {
	w := newWorld(t)
	w.settings(`
backend: mine
backends:
  mine:
    command: grep -q "goal. Work" && mark ran $LANES_MODEL $(head -c 7 $LANES_INSTRUCTIONS) && echo 1 > ~/.mine/state && case $LANES_LANE in *-review) ;; *) echo 1 > $LANES_LANE;; esac
    writable: ~/.mine
    tiers: {standard: {model: small}}
`)
	check(t, os.Mkdir(filepath.Join(w.home, ".mine"), 0o700))
	run := w.run(1, agents("a", "b")+"  - {id: b-review, role: reviewer, description: Work., depends_on: b}\n")
	equal(t, "outcomes", outcomes(run), map[string]string{"a": "success", "b": "failed review_failed", "b-review": "failed no_report"})
	equal(t, "what it was given", sorted(w.marked("ran")), []string{"You jud", "You jud", "small You car", "small You car"})
}
