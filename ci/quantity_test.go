package ci

import (
	"testing"
	"time"
)

func TestAShareRoundsDown(t *testing.T) {
	for amount, want := range map[Amount]int{{N: 25, Percent: true}: 1, {N: 10, Percent: true}: 0, {N: 100, Percent: true}: 7, {N: 3}: 3} {
		if got := amount.Of(7); got != want {
			t.Errorf("%s of 7 = %d, want %d", amount, got, want)
		}
	}
}

func TestParseDays(t *testing.T) {
	for text, want := range map[string]time.Duration{"0d": 0, "7d": 168 * time.Hour, "65535d": 65535 * 24 * time.Hour} {
		if got, ok := ParseDays(text); !ok || got != want {
			t.Errorf("%q: got %s, %t, want %s", text, got, ok, want)
		}
	}
	for _, text := range []string{"", "d", "7", "7h", "7D", "-7d", "+7d", "1.5d", "65536d"} {
		if got, ok := ParseDays(text); ok {
			t.Errorf("%q is read as %s", text, got)
		}
	}
}
