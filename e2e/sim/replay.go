package sim

import (
	"bufio"
	_ "embed"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// web1's return events for changes.sls and fails.sls, as Salt 3008.6 sent them.
var (
	//go:embed recorded/changes.json
	changesEvent string
	//go:embed recorded/fails.json
	failsEvent string
)

// A hole is a NUL, which JSON never holds, and a letter that says what fills it.
const (
	hole       = "\x00"
	minionHole = hole + "m"
	jidHole    = hole + "j"
	argsHole   = hole + "a"
	numberHole = hole + "n"
	wordHole   = hole + "w"
	funHole    = hole + "f"
	userHole   = hole + "u"
	stampHole  = hole + "s"
)

// text is JSON split at its holes.
type text []string

func (t text) write(to *bufio.Writer, j *job, minion, stamp string) {
	// Seeded, so that the event and the job cache tell the same story.
	random := rand.NewPCG(hash(j.jid), hash(minion))
	_, _ = to.WriteString(t[0])
	for _, piece := range t[1:] {
		out := to.AvailableBuffer()
		switch piece[:1] {
		case minionHole[1:]:
			out = append(out, minion...)
		case jidHole[1:]:
			out = append(out, j.jid...)
		case argsHole[1:]:
			out = append(out, j.args...)
		case funHole[1:]:
			out = append(out, j.low.Fun...)
		case userHole[1:]:
			out = append(out, j.low.user()...)
		case stampHole[1:]:
			out = append(out, stamp...)
		case numberHole[1:]:
			out = strconv.AppendUint(out, 100+random.Uint64()%900, 10)
		case wordHole[1:]:
			for range 7 {
				out = append(out, 'g'+byte(random.Uint64()%20))
			}
		}
		_, _ = to.Write(append(out, piece[1:]...)) // A failure means that the reader has gone.
	}
}

// template is one minion's return, as an event, as a row of the job cache, and its states alone.
type template struct {
	event, cached, states text
	size                  int // of the states, roughly
}

func (t template) returnEvent(j *job, minion string, at time.Time) document {
	return func(out *bufio.Writer) {
		fmt.Fprintf(out, "tag: salt/job/%s/ret/%s\ndata: ", j.jid, minion)
		t.event.write(out, j, minion, stampOf(at))
		_, _ = out.WriteString("\n\n")
	}
}

const (
	failureText   = `relation \"orders\" is missing`
	errorLineSize = 80
)

// errorOutput is what a failed state prints, as the inside of a JSON string.
func errorOutput(moreLines int) string {
	return failureText + strings.Repeat(`\n`+strings.Repeat(wordHole+" ", 9)+wordHole, moreLines)
}

// templates stretches the recordings to a number of states, of which one in ten changes something.
func templates(count int, stderr string) map[fate]template {
	passed, failed := parse(changesEvent), parse(failsEvent)
	states := make([]string, count)
	for n := range states {
		id := "already right"
		if n%10 == 0 {
			id = "gets changed"
		}
		states[n] = passed.state(id, n)
	}
	failure := func(n int, stderr string) string {
		return strings.Replace(failed.state("migrate database", n), failureText+`"}`, stderr+`"}`, 1)
	}
	withFailure, withSeveral := append(states[:count-1:count-1], failure(count-1, stderr)), slices.Clone(states)
	for n := max(0, count-FailingSLS); n < count; n++ {
		withSeveral[n] = failure(n, strings.Replace(stderr, failureText, "the server refused "+password, 1))
	}
	return map[fate]template{
		passes:     passed.around(states),
		fails:      failed.around(withFailure),
		softKilled: passed.around(states[:1]),

		passesOnSchedule: scheduledTemplate(states),
		failsOnSchedule:  scheduledTemplate(withSeveral),
	}
}

type recording struct {
	raw  string
	Data struct {
		JID     string
		Stamp   string `json:"_stamp"`
		Return  json.RawMessage
		Args    json.RawMessage `json:"fun_args"`
		Retcode int
		Success bool
	}
}

func parse(event string) recording {
	r := recording{raw: strings.TrimSpace(event)}
	if err := json.Unmarshal([]byte(event), &r); err != nil {
		panic(err)
	}
	return r
}

var (
	runNumber = regexp.MustCompile(`("__run_num__": )\d+`)
	duration  = regexp.MustCompile(`("duration": \d+)(\.\d+)?`)
	startTime = regexp.MustCompile(`("start_time": "[\d:]+)(\.\d+)?`)
	pid       = regexp.MustCompile(`("pid": )\d+`)
)

// state returns a recorded state as the nth of a run, with holes for the values that vary.
func (r recording) state(id string, n int) string {
	var states map[string]json.RawMessage
	if err := json.Unmarshal(r.Data.Return, &states); err != nil {
		panic(err)
	}
	for key, result := range states {
		if !strings.Contains(key, "_|-"+id+"_|-") {
			continue
		}
		entry := strings.ReplaceAll(fmt.Sprintf("%q: %s", key, result), id, fmt.Sprint(id, " ", n))
		entry = strings.ReplaceAll(entry, "pretended to change", "pretended to change on "+minionHole)
		entry = runNumber.ReplaceAllString(entry, "${1}"+strconv.Itoa(n))
		entry = duration.ReplaceAllString(entry, "${1}."+numberHole)
		entry = pid.ReplaceAllString(entry, "${1}7"+numberHole)
		return startTime.ReplaceAllString(entry, "${1}."+numberHole+numberHole)
	}
	panic("the recording has no state " + id)
}

func (r recording) around(states []string) template {
	value := "{" + strings.Join(states, ", ") + "}"
	event := strings.NewReplacer(string(r.Data.Return), value, string(r.Data.Args), argsHole, r.Data.JID, jidHole, "web1", minionHole,
		"state.apply", funHole, `"user": "ci"`, `"user": "`+userHole+`"`, r.Data.Stamp, stampHole).Replace(r.raw)
	return newTemplate(event, value, r.Data.Retcode, r.Data.Success)
}

func newTemplate(event, value string, retcode int, success bool) template {
	cached := fmt.Sprintf(`"%s": {"return": %s, "retcode": %d, "success": %t, "out": "highstate"}`, minionHole, value, retcode, success)
	return template{event: strings.Split(event, hole), cached: strings.Split(cached, hole), states: strings.Split(value, hole), size: len(strings.ReplaceAll(value, wordHole, "7 bytes"))}
}
