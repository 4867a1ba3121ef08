package notify

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/ci/forge"
)

func TestACommitStatusOutlastsAFaultAndOnlyARefusalDropsIt(t *testing.T) {
	var calls atomic.Int64
	set := make(chan string, 10)
	gitea := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var status map[string]string
		if n := calls.Add(1); n <= 2 {
			http.Error(w, r.Header.Get("Authorization"), []int{http.StatusForbidden, http.StatusBadGateway}[n-1])
		} else if json.NewDecoder(r.Body).Decode(&status) == nil {
			set <- strings.Join([]string{r.URL.Path, status["context"], status["state"], status["target_url"]}, " ")
			answer(http.StatusCreated, "{}")(w, r)
		}
	}))
	t.Cleanup(gitea.Close)
	project, err := forge.Open(forge.Config{Kind: forge.Gitea, URL: gitea.URL, Project: "shop/states", Token: secret})
	check(t, err)
	s := newServiceWith(t, "", Config{Statuses: []CommitStatuses{{"states", "main", project}}})
	pushed := func(hook, digit string) func(*ci.Run) {
		return func(run *ci.Run) { run.Push = &ci.Push{Hook: hook, After: strings.Repeat(digit, 40)} }
	}
	s.finish("refused", 0, pushed("states", "1"))
	s.finish("of another hook", 0, pushed("other", "2"))
	s.finish("of no hook", 1)
	failed := s.finish("failed", 1, pushed("states", "3"))
	passed := s.finish("passed", 0, pushed("states", "4"))
	s.await(pushed("states", "5")) // a wait is no verdict
	s.serve()
	s.counted(1, 1, 2)
	const path = "/api/v1/repos/shop/states/statuses/"
	equal(t, <-set, path+strings.Repeat("3", 40)+" saltproof/hook/states failure "+site+"/runs/"+failed)
	equal(t, <-set, path+strings.Repeat("4", 40)+" saltproof/hook/states success "+site+"/runs/"+passed)
}
