package ci

import "testing"

func TestAShareRoundsDown(t *testing.T) {
	for amount, want := range map[Amount]int{{N: 25, Percent: true}: 1, {N: 10, Percent: true}: 0, {N: 100, Percent: true}: 7, {N: 3}: 3} {
		if got := amount.Of(7); got != want {
			t.Errorf("%s of 7 = %d, want %d", amount, got, want)
		}
	}
}
