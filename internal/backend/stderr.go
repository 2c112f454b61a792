package backend

import (
	"os"
	"regexp"
	"strings"

	"lanes/internal/process"
)

// readStreams calls handle for each of an agent's events, and gives the end of its log.
func readStreams[Event any](remains Remains, handle func(*Event)) (stderr string, err error) {
	if err := readEvents(remains.Step.Output(), handle); err != nil {
		return "", err
	}
	return stderrOf(remains)
}

func stderrOf(remains Remains) (string, error) {
	tail, _, err := process.Tail(remains.Step.Stderr(), 16<<10)
	return tail, err
}

// lastLogged matches the last record of an agent's log, unless it has printed an event
// since. It is for agents that wait out a limit without saying so in any event.
func lastLogged(remains Remains, stderr string, pattern *regexp.Regexp) []string {
	log, err := os.Stat(remains.Step.Stderr())
	if err != nil {
		return nil
	}
	if events, err := os.Stat(remains.Step.Output()); err == nil && events.ModTime().After(log.ModTime()) {
		return nil
	}
	last := ""
	for line := range strings.Lines(stderr) {
		if !strings.ContainsAny(line[:1], " \t}\n") { // else it belongs to the record above
			last = line
		}
	}
	return pattern.FindStringSubmatch(last)
}
