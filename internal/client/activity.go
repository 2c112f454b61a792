package client

import (
	"cmp"
	"os"
	"regexp"
	"slices"
	"strings"
	"time"

	"lanes/internal/backend"
	"lanes/internal/execution"
	"lanes/internal/plan"
	"lanes/internal/preflight"
	"lanes/internal/process"
	"lanes/internal/record"
	"lanes/internal/routing"
	"lanes/internal/store"
	"lanes/internal/text"
)

// activityTail is how much of a log is searched for the last thing done.
const activityTail = 64 << 10

// Activity is what a lane, or the verification, is doing.
type Activity struct {
	// Step is empty before the first command.
	Step record.StepKind
	// Doing is an agent's last deed, or a command with its last line.
	Doing   string
	Attempt int
	// Began is when the launch that is under way did.
	Began time.Time
	// Usage is that of all the lane's launches, this one so far included.
	Usage record.Usage
}

// Scene is a run at one moment, with what its record does not have.
type Scene struct {
	*record.Run
	Plan *plan.Plan
	// Budget is that of the run, or of the whole loop.
	Budget plan.Budget
	// Elsewhere says that the lanes run on a cluster's workers, whose files are here only once a launch has ended.
	Elsewhere bool
	// Activities has the running lanes by id, and under "" the verification.
	Activities map[string]Activity
}

// Observer reads from their files what lanes are doing. Unlike a Run it never
// calls the engine, so another goroutine can look while one follows the run.
type Observer struct {
	scene    Scene
	manifest *preflight.Manifest
	stored   store.Execution
	root     *regexp.Regexp
}

// Observe gives an observer for the record that the run has just given.
func (r *Run) Observe(now *record.Run) (*Observer, error) {
	whole, submission, err := r.Submitted()
	if err != nil {
		return nil, err
	}
	working := cmp.Or(r.openRound, r)
	manifest, _, err := working.Submitted()
	if err != nil {
		return nil, err
	}
	scene := Scene{Run: now, Plan: manifest.Plan, Budget: whole.Plan.Budget, Elsewhere: submission.Cluster}
	return &Observer{scene: scene, manifest: manifest, stored: working.execution, root: r.client.workspaceRoot()}, nil
}

// workspaceRoot matches the start of a path in any workspace's checkout.
func (c *Client) workspaceRoot() *regexp.Regexp {
	return regexp.MustCompile(regexp.QuoteMeta(c.Home.Workspaces()) + `/[^/]+/tree/`)
}

// Meters remember what each agent's stream came to, by its path, since that takes reading all of it.
type Meters map[string]meter

type meter struct {
	size  int64
	usage record.Usage
	next  time.Time
}

// Look gives the scene as it is now. What cannot be read is left out: the files are being written.
func (o *Observer) Look(meters Meters) Scene {
	scene, index := o.scene, o.scene.Plan.Index()
	scene.Activities = map[string]Activity{}
	if scene.Elsewhere {
		return scene
	}
	working := false
	for _, lane := range scene.Lanes {
		if i, known := index[lane.ID]; known && (lane.Status == record.LaneRunning || lane.ID == routing.Planner) {
			scene.Activities[lane.ID], working = o.lane(lane, &scene.Plan.Tasks[i], meters), true
		}
	}
	if !working {
		dirs := []string{o.stored.VerificationDir()}
		if scene.Loop != nil { // its own check comes after a round's
			loop, _ := store.SplitID(scene.ID)
			dirs = append(dirs, o.stored.Run.Repo.Run(loop).Execution(scene.Execution).VerificationDir())
		}
		for _, dir := range dirs {
			if step, found := lastStep(dir); found && !hasEnded(step) {
				scene.Activities[""] = o.describe(step)
			}
		}
	}
	return scene
}

func hasEnded(step process.Step) bool {
	exit, _ := step.Exit()
	return exit != nil
}

func lastStep(dir string) (last process.Step, found bool) {
	jobs, _ := process.Jobs(dir)
	for _, job := range slices.Backward(jobs) {
		if steps := job.Steps(); len(steps) > 0 {
			return steps[len(steps)-1], true
		}
	}
	return last, false
}

func (o *Observer) lane(lane record.Lane, task *plan.Task, meters Meters) (activity Activity) {
	var usage record.Usage
	over := 0
	for _, launch := range lane.Launches {
		if !launch.EndedAt.IsZero() {
			usage, over = usage.Plus(launch.Usage), launch.Number
		}
	}
	launches, _ := o.stored.Run.LaunchesAfter(lane.ID, over)
	for i, launch := range launches {
		if i < len(launches)-1 {
			usage = usage.Plus(launch.Usage)
			continue
		}
		step, started := lastStep(o.stored.Run.LaunchDir(lane.ID, launch.Number))
		if started {
			activity = o.describe(step)
		}
		if activity.Step == record.StepRun && launch.Usage.Tokens() == 0 {
			launch.Usage = o.usageSoFar(task, step, launch, meters)
		}
		usage, activity.Attempt, activity.Began = usage.Plus(launch.Usage), launch.Attempt, launch.StartedAt
	}
	activity.Usage = usage
	return activity
}

func (o *Observer) usageSoFar(task *plan.Task, step process.Step, launch *store.Launch, meters Meters) record.Usage {
	agent, m := o.manifest.Backend(task.Backend), meters[step.Output()]
	info, err := os.Stat(step.Output())
	if agent == nil || !agent.Traits().Agent || err != nil || info.Size() == m.size || time.Now().Before(m.next) {
		return m.usage
	}
	began := time.Now()
	if result, err := agent.Read(backend.Remains{Task: task, Step: step, Earlier: launch.Earlier}); err == nil {
		m.size, m.usage = info.Size(), result.Usage
	}
	m.next = time.Now().Add(max(time.Second, 200*time.Since(began)))
	meters[step.Output()] = m
	return m.usage
}

func (o *Observer) describe(step process.Step) Activity {
	kind, command := execution.Describe(step)
	activity := Activity{Step: kind}
	tail, cut, _ := process.Tail(step.Output(), activityTail)
	story := storyOf(kind, command, o.root, func(deed backend.Deed) {
		if deed.Kind != backend.Returned {
			activity.Doing = text.Line(deed.Tool+" "+deed.Text, 300)
		}
	})
	if story == nil {
		last := text.LastLines(tail, 1)
		last = text.Line(last[strings.LastIndex(last, "\r")+1:], 300) // a progress bar draws over itself
		activity.Doing = cmp.Or(last, "$ "+text.Line(command, 300))
		if last != "" && kind != record.StepRun {
			activity.Doing = "$ " + text.Line(command, 30) + " › " + last
		}
		return activity
	}
	if cut {
		_, tail, _ = strings.Cut(tail, "\n")
	}
	_, _ = story.Write([]byte(tail[:strings.LastIndex(tail, "\n")+1]))
	story.End()
	return activity
}

// storyOf gives nil unless the step is an agent's, whose command is the name of its backend.
func storyOf(kind record.StepKind, command string, root *regexp.Regexp, tell func(backend.Deed)) *backend.Story {
	if kind != record.StepRun {
		return nil
	}
	return backend.NewStory(command, root, tell)
}

// Story gives what turns the output of a step into deeds, or nil if that is plain text.
func (r *Run) Story(step Step, tell func(backend.Deed)) *backend.Story {
	return storyOf(step.Kind, step.Command, r.client.workspaceRoot(), tell)
}
