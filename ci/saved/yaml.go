package saved

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/saltproof/saltproof/ci/verdict"
	"github.com/saltproof/saltproof/saltclient/wire"
)

// readYAML gathers blocks into documents. The salt command puts no mark between two, so a key
// that comes again starts the next.
func (in *otherLines) readYAML(blocks []block, read func(wire.Value) error) error {
	var documents []wire.Value
	var members []string
	keys := map[string]bool{}
	end := func() {
		if len(members) > 0 {
			documents = append(documents, gjson.Parse("{"+strings.Join(members, ",")+"}")) // made of valid members
		}
		members, keys = nil, map[string]bool{}
	}
	for i, b := range blocks {
		isList := i == 0 && strings.HasPrefix(b.text, "- ")
		switch {
		case strings.TrimSpace(b.text) == "---":
			end()
			continue
		case !isList && !opensYAML(b.text):
			if err := in.skip(b); err != nil {
				return err
			}
			if len(members) > 0 && !strings.ContainsAny(b.text, " \n") {
				return fmt.Errorf("the YAML is cut short on line %d", b.line)
			}
			continue
		}
		value, err := wire.FromYAML([]byte(b.text))
		if err != nil && nestedText.MatchString(b.text) && !strings.Contains(b.text, " result: ") {
			return errText
		}
		if err != nil || len(membersOf(value)) == 0 && !isList {
			return fmt.Errorf("the YAML that starts on line %d is broken or cut short", b.line)
		}
		if isList {
			documents = append(documents, value)
			continue
		}
		key := membersOf(value)[0].key
		// Batch mode prints a jid, a retcode and one minion at a time, in the order of the alphabet.
		if keys[key] || len(keys) == 3 && keys["jid"] && keys["retcode"] && !keys["return"] {
			end()
		}
		members, keys[key] = append(members, value.Raw[1:len(value.Raw)-1]), true
	}
	end()
	for _, document := range documents {
		if err := read(document); err != nil {
			return err
		}
	}
	return nil
}

// endsInAState finds the one trace that a cut leaves in YAML. Salt sorts a state's keys, and gives
// a start_time to each state that has a duration.
func endsInAState(v wire.Value) bool {
	if verdict.IsOrchestration(v) {
		v = v.Get("data.*")
	}
	return verdict.IsStates(v) && slices.ContainsFunc(membersOf(v), func(m member) bool {
		return m.value.Get("duration").Exists() && m.value.Get("start_time").String() == ""
	})
}
