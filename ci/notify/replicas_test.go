//go:build all

package notify

import (
	"net/http"
	"slices"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/saltproof/saltproof/e2e/pgtest"
)

func TestReplicasSendEachMessageOnce(t *testing.T) {
	t.Parallel()
	postgres := pgtest.Start(t)
	database := postgres.NewDatabase(t)
	arrived, databaseGone := make(chan struct{}), make(chan struct{})
	slack := newSlack(t, func(http.ResponseWriter, *http.Request) {
		close(arrived)
		<-databaseGone
	})
	var replicas []*service
	for range 3 {
		replicas = append(replicas, newService(t, database, Webhook{Name: "ops", URL: slack.URL}))
	}
	var ids []string
	for i := range 15 {
		ids = append(ids, replicas[i%3].finish("deploy", 1))
	}
	for _, s := range replicas {
		s.serve()
	}
	// The first message is accepted while its sender cannot record that.
	<-arrived
	postgres.Stop()
	close(databaseGone)
	postgres.Restart()
	heard(t, slack, slices.Delete(ids, 0, 1)...)
}

func TestMessagesOutliveAnUpgradeOfPostgres(t *testing.T) {
	t.Parallel()
	postgres := pgtest.Start(t)
	eachOldFormat(t, "sql", func(t *testing.T, fixture []byte) string {
		database := postgres.NewDatabase(t)
		conn, err := pgx.Connect(t.Context(), database)
		check(t, err)
		defer conn.Close(t.Context())
		_, err = conn.Exec(t.Context(), string(fixture))
		check(t, err)
		return database
	})
}
