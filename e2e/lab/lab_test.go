//go:build salt

package lab

import (
	"testing"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestResetMendsAStoppedMasterAndAFrozenMinion(t *testing.T) {
	l := New(t, Options{})
	must(t, l.Stop(Master))
	must(t, l.Freeze("web2"))
	must(t, l.Reset())
	must(t, l.ping(l.Minions))
	if l.Stop("web3") == nil {
		t.Error("stopping an unknown process succeeds")
	}
}

func TestWriteStateHidesNoSharedState(t *testing.T) {
	l := &Lab{Dir: t.TempDir()}
	must(t, l.WriteState("orch.of_one_test", "{}"))
	if err := l.WriteState("orch.large", "{}"); err == nil {
		t.Error("it took the name of a state in e2e/states")
	}
}
