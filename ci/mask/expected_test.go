package mask

import (
	"testing"

	"github.com/saltproof/saltproof/ci"
)

func TestAnExpectedReturnIsMaskedAndLearned(t *testing.T) {
	const given = `{"note":"is listed-one","port":18446744073709551617,"token":"expected-one","up":null}`
	req, err := ci.ParseRequest([]byte(`{"kind": "runner", "function": "a.b", "secrets": ["listed-one"], "expect": {"returns": ` + given + `}}`))
	if err != nil {
		t.Fatal(err)
	}
	m := New(nil, req)
	const want = `{"note":"is [masked]","port":18446744073709551617,"token":"[masked]","up":null}`
	if got := m.Request(req).Expect.Returns; string(got) != want {
		t.Errorf("got %s, want %s", got, want)
	}
	if string(req.Expect.Returns) != given {
		t.Errorf("the value to compare with became %s", req.Expect.Returns)
	}
	if got := m.Text("expected-one"); got != Masked {
		t.Errorf("the secret was not learned: %s", got)
	}
}
