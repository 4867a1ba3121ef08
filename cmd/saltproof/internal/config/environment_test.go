package config

import (
	"strings"
	"testing"
)

func TestTheEnvironmentIsOneShortLine(t *testing.T) {
	longest := strings.Repeat("é", maxEnvironment)
	for given, want := range map[string]string{"": "", " production\n": "production", "EU <west> & 2": "EU <west> & 2", longest: longest} {
		if s, err := load(t, ServiceFlags{}, texts{"ENVIRONMENT": given}, nil); err != nil || s.Environment != want {
			t.Errorf("%q gave %q, %v", given, s.Environment, err)
		}
	}
	for given, want := range map[string]string{longest + "x": "at most 32", "a\nb": "printable", "a\x1b[31m": "printable", "a\u202eb": "printable", "a\xff": "printable"} {
		if _, err := load(t, ServiceFlags{}, texts{"ENVIRONMENT": given}, nil); err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), "SALTPROOF_ENVIRONMENT") {
			t.Errorf("%q gave %v", given, err)
		}
	}
}
