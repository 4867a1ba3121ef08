package store

import (
	"context"
	"database/sql"
	"embed"
	"fmt"
	"io/fs"

	"github.com/pressly/goose/v3"
)

//go:embed migrations
var migrations embed.FS

// migrate brings the database to this binary's format. The caller keeps other processes out.
func (s *Store) migrate(ctx context.Context, dialect goose.Dialect, folder string) error {
	files, err := fs.Sub(migrations, "migrations/"+folder)
	if err != nil {
		return err
	}
	// Format 2 also has rows that only Go can make, in the same transaction.
	const format2File = "002_journal.sql"
	format2 := goose.NewGoMigration(2, &goose.GoFunc{RunTx: func(ctx context.Context, tx *sql.Tx) error {
		statements, err := fs.ReadFile(files, format2File)
		if err != nil {
			return err
		}
		if _, err := tx.ExecContext(ctx, string(statements)); err != nil {
			return err
		}
		return putFormat1Minions(ctx, tx)
	}}, nil)
	provider, err := goose.NewProvider(dialect, s.writer, files, goose.WithTableName("format_versions"),
		goose.WithDisableGlobalRegistry(true), goose.WithExcludeNames([]string{format2File}), goose.WithGoMigrations(format2))
	if err != nil {
		return err
	}
	found, known, err := provider.GetVersions(ctx)
	switch {
	case err != nil:
		return err
	case found > known:
		return fmt.Errorf("a newer saltproof wrote it (format %d; this one knows up to %d): "+
			"run that release, or restore a backup from before the upgrade", found, known)
	case found == known:
		return nil
	}
	if _, err := provider.Up(ctx); err != nil {
		return fmt.Errorf("upgrade it from format %d to %d: %w", found, known, err)
	}
	s.log.Info("upgraded the database", "from_format", found, "to_format", known)
	return nil
}
