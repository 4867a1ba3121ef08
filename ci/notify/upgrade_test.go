package notify

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
)

// eachOldFormat reads the store's fixtures from before the outbox had events. In each, "ops" is still to be told of a failure.
func eachOldFormat(t *testing.T, extension string, restore func(t *testing.T, fixture []byte) (database string)) {
	for format := 1; format <= 3; format++ {
		t.Run(fmt.Sprint("format ", format), func(t *testing.T) {
			fixture, err := os.ReadFile(fmt.Sprintf("../store/testdata/format%d.%s", format, extension))
			check(t, err)
			slack := newSlack(t)
			s := newService(t, restore(t, fixture), Webhook{Name: "ops", URL: slack.URL})
			later := s.finish("later", 1)
			s.serve()
			contains(t, heard(t, slack, "/runs/finished", later)[0], "FAILED deploy", "unpack failed")
			s.counted(0, 0, 2)
		})
	}
}

func TestMessagesOutliveAnUpgradeOfSQLite(t *testing.T) {
	eachOldFormat(t, "db", func(t *testing.T, fixture []byte) string {
		path := filepath.Join(t.TempDir(), "runs.db")
		check(t, os.WriteFile(path, fixture, 0o600))
		return path
	})
}
