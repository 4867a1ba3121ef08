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
