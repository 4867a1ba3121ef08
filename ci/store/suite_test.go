package store

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"testing"
	"time"

	gocmp "github.com/google/go-cmp/cmp"
	"github.com/google/uuid"
	"go.uber.org/goleak"

	"github.com/saltproof/saltproof/ci"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// suite is what both databases must do. Each test gets an empty one.
var suite = map[string]func(*testing.T, *site){
	"a run comes back whole":          testRoundTrip,
	"no list is nil":                  testNoNilLists,
	"hostile text":                    testHostileText,
	"list":                            testList,
	"list of large requests":          testListOfLargeRequests,
	"search":                          testSearch,
	"search by a minion's status":     testSearchByMinionStatus,
	"a search that is cut short":      testSearchCutShort,
	"search of old and damaged runs":  testSearchOfOldAndDamagedRuns,
	"searches leave room for others":  testSearchesLeaveRoom,
	"previous":                        testPrevious,
	"prune":                           testPrune,
	"idempotency key":                 testIdempotencyKey,
	"runs by their key's prefix":      testKeyPrefix,
	"fifty arrive at once":            testFiftyAtOnce,
	"limit":                           testLimit,
	"create is safe to repeat":        testRepeatedCreate,
	"lock order":                      testLockOrder,
	"locked runs never overlap":       testLockedRunsNeverOverlap,
	"save is safe to repeat":          testRepeatedSave,
	"a finished run is final":         testFinishedIsFinal,
	"takeover":                        testTakeover,
	"each run is claimed once":        testClaimedOnce,
	"release":                         testRelease,
	"cancel":                          testCancel,
	"watch":                           testWatch,
	"results in order":                testResultOrder,
	"detail only when asked":          testDetailOnDemand,
	"odd returns":                     testOddReturns,
	"slow readers hold nothing":       testSlowReaders,
	"results of a vanished run":       testResultsOfVanishedRun,
	"outbox":                          testOutbox,
	"one message for each wait":       testApprovalMessages,
	"messages about the fleet":        testFleetMessages,
	"messages for nobody":             testPruneMessages,
	"a message has one sender":        testOneSender,
	"a newer format is refused":       testNewerFormat,
	"restore instructions":            testRestoreInstructions,
	"a damaged run blocks no other":   testDamagedRun,
	"a damaged result":                testDamagedResult,
	"a damaged event":                 testDamagedEvent,
	"journal":                         testJournal,
	"journal pages are bounded":       testJournalPages,
	"amendments":                      testAmendments,
	"a save without a run":            testSaveWithoutRun,
	"saves share a transaction":       testSavesTogether,
	"one save fails in a group":       testFailureInGroup,
	"new runs share a transaction":    testCreatesTogether,
	"waiting_for names the holder":    testWaitingFor,
	"turns at busy minions":           testFirstInLine,
	"runs by minion":                  testListByMinion,
	"lists leave room for others":     testListsLeaveRoom,
	"ping waits for no other work":    testPingBesideWork,
	"approval":                        testApproval,
	"turning a run down":              testTurnDown,
	"results of waves and a rollback": testResultsAroundTheWork,
	"replicas count a result once":    testRecordOnce,
	"the fleet's keys":                testPutKeys,
	"a minion's history":              testHistory,
	"old history is pruned":           testPruneFleet,
	"one replica tells":               testTellOnce,
	"runs with secret steps":          testSecretSteps,
	"damaged rows of the fleet":       testDamagedFleet,
	"discard":                         testDiscard,
}

func TestSuiteOnSQLite(t *testing.T) {
	for name, test := range suite {
		t.Run(name, func(t *testing.T) { test(t, sqliteSite(t)) })
	}
}

func TestSuiteInMemory(t *testing.T) {
	needSecondConnection := []string{"ping waits for no other work", "a newer format is refused"}
	for name, test := range suite {
		if !slices.Contains(needSecondConnection, name) {
			t.Run(name, func(t *testing.T) { test(t, &site{Config: Config{InMemory: true, Lease: time.Hour}}) })
		}
	}
}

// site is one database and the settings that it is opened with.
type site struct {
	Config
	first *Store
}

func sqliteSite(t testing.TB) *site {
	return &site{Config: Config{Database: filepath.Join(t.TempDir(), "runs.db"), Lease: time.Hour}}
}

// open gives one more replica, or on SQLite, which allows none, the first one again.
func (d *site) open(t testing.TB) *Store {
	t.Helper()
	if d.first != nil && d.first.writeLock != nil {
		return d.first
	}
	s, err := Open(t.Context(), d.Config)
	check(t, err)
	t.Cleanup(func() { check(t, s.Close()) })
	d.first = cmp.Or(d.first, s)
	return s
}

var noon = time.Date(2026, 3, 4, 12, 0, 0, 123456789, time.UTC)

func newRun(request ci.Request) ci.Run {
	request.Kind = cmp.Or(request.Kind, ci.KindHighstate)
	return ci.Run{
		ID: uuid.NewString(), Caller: "web-team", CreatedAt: noon, Request: request, JIDs: []string{},
		Outcome: ci.Outcome{Status: ci.Queued, Minions: []ci.Minion{}, Steps: []ci.Step{}, Warnings: []string{}},
	}
}

func create(t testing.TB, s *Store, run ci.Run) Lease {
	t.Helper()
	_, lease, joined, err := s.Create(t.Context(), New{Run: run})
	check(t, err)
	equal(t, joined, false)
	return lease
}

func ended(run ci.Run, status ci.Status) *ci.Run {
	run.End(status, nil)
	return &run
}

// finish stores a run from start to end.
func finish(t testing.TB, s *Store, run ci.Run, status ci.Status, notify ...string) string {
	t.Helper()
	check(t, s.Save(t.Context(), create(t, s, run), Update{Run: ended(run, status), Notify: notify}))
	return run.ID
}

func result(minion string) ci.Result {
	return ci.Result{
		Minion: ci.Minion{ID: minion, Status: ci.Passed},
		Detail: ci.Detail{States: []ci.State{{ID: "unpack", Function: "cmd.run", Status: ci.Passed, Changes: json.RawMessage(`{"retcode":0}`)}}},
	}
}

func fleetResults(n int) (results []ci.Result) {
	for i := range n {
		results = append(results, result(fmt.Sprintf("web%04d", i)))
	}
	return results
}

func readResults(t testing.TB, results ci.Results, detailed func(ci.Result) bool) (all []ci.Result) {
	t.Helper()
	for r, err := range results(detailed) {
		check(t, err)
		all = append(all, r)
	}
	return all
}

func get(t testing.TB, s *Store, id string) ci.Run {
	t.Helper()
	run, err := s.Get(t.Context(), id)
	check(t, err)
	return run
}

func listIDs(t testing.TB, s *Store, filter Filter) (ids []string) {
	t.Helper()
	for {
		runs, next, err := s.List(t.Context(), filter)
		check(t, err)
		for _, run := range runs {
			ids = append(ids, run.ID)
		}
		if filter.Cursor = next; next == "" {
			return ids
		}
	}
}

func claim(t testing.TB, s *Store) []Claimed {
	t.Helper()
	claimed, err := s.Claim(t.Context())
	check(t, err)
	return claimed
}

func execute(t testing.TB, s *Store, statement string, args ...any) {
	t.Helper()
	_, err := s.exec(t.Context(), statement, args...)
	check(t, err)
}

// expire stands in for the passing of a whole lease time.
func expire(t testing.TB, s *Store) {
	t.Helper()
	execute(t, s, `UPDATE leases SET expires_at = expires_at - $1`, s.LeaseTime().Milliseconds()+1)
}

func count(t testing.TB, s *Store, table string) (n int) {
	t.Helper()
	check(t, s.row(t.Context(), `SELECT count(*) FROM `+table, nil, &n))
	return n
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func refused(t testing.TB, err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Fatalf("got error %v, want %v", err, want)
	}
}

func equal[T any](t testing.TB, got, want T) {
	t.Helper()
	if diff := gocmp.Diff(want, got); diff != "" {
		t.Fatalf("(-want +got)\n%s", diff)
	}
}

func eventually(t testing.TB, what string, happened func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !happened(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

func fired(c <-chan struct{}) func() bool {
	return func() bool {
		select {
		case <-c:
			return true
		default:
			return false
		}
	}
}

// hearsOthers waits until what replica from announces reaches replica s, and has drained the
// wake-up that comes with starting to listen, so that the next one proves something.
func hearsOthers(t testing.TB, s, from *Store) {
	t.Helper()
	run := newRun(ci.Request{})
	lease := create(t, from, run)
	changed, stop := s.Watch(run.ID)
	defer stop()
	for _, update := range []Update{{}, {Run: ended(run, ci.Passed)}} {
		check(t, from.Save(t.Context(), lease, update))
		eventually(t, "the replica listens", fired(changed))
	}
	fired(s.Signals())()
}
