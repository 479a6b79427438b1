package store

import (
	"context"
	"database/sql"
	"errors"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/cenkalti/backoff/v5"
	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"
)

const sqliteFile = "patchbay.db"

var sqliteDialect = dialect{
	serial: "INTEGER PRIMARY KEY AUTOINCREMENT",
	blob:   "BLOB",
	now:    "CAST(unixepoch('subsec') * 1000 AS BIGINT)",
}

func connectSQLite(ctx context.Context, dir string) (*database, error) {
	if dir == "" {
		return nil, errors.New("no data folder is set")
	}
	path, err := filepath.Abs(filepath.Join(dir, sqliteFile))
	if err != nil {
		return nil, err
	}
	if err := createPrivate(path); err != nil {
		return nil, err
	}
	durable, err := sqlitePool(path, "FULL")
	if err != nil {
		return nil, err
	}
	relaxed, err := sqlitePool(path, "NORMAL")
	if err != nil {
		return nil, errors.Join(err, durable.Close())
	}
	db := &database{DB: durable, relaxed: relaxed, dialect: sqliteDialect}
	if err := useWriteAheadLog(ctx, durable); err != nil {
		return nil, errors.Join(err, db.close())
	}
	return db, nil
}

// createPrivate makes the file for its owner only; SQLite gives its side files the same mode. It never
// opens a file that exists, because closing that would drop the locks that this process holds on it.
func createPrivate(path string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o600)
	if errors.Is(err, fs.ErrExist) {
		return nil
	}
	if err != nil {
		return err
	}
	return file.Close()
}

// sqlitePool has one connection: goroutines then queue in Go instead of sleeping in SQLite's busy handler.
func sqlitePool(path, synchronous string) (*sql.DB, error) {
	settings := url.Values{
		"_pragma": {"busy_timeout(20000)", "foreign_keys(ON)", "synchronous(" + synchronous + ")"},
		"_txlock": {"immediate"},
	}
	source := url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(path), "/"), RawQuery: settings.Encode()}
	pool, err := sql.Open("sqlite", source.String())
	if err != nil {
		return nil, err
	}
	pool.SetMaxOpenConns(1)
	return pool, nil
}

// useWriteAheadLog retries by itself, as SQLite does not wait when two processes change the journal mode at once.
func useWriteAheadLog(ctx context.Context, pool *sql.DB) error {
	_, err := backoff.Retry(ctx, func() (sql.Result, error) {
		result, err := pool.ExecContext(ctx, "PRAGMA journal_mode = WAL")
		var failure *sqlite.Error
		if err == nil || errors.As(err, &failure) && failure.Code()&0xff == sqlite3.SQLITE_BUSY {
			return result, err
		}
		return nil, backoff.Permanent(err)
	}, backoff.WithBackOff(backoff.NewConstantBackOff(5*time.Millisecond)), backoff.WithMaxElapsedTime(20*time.Second))
	return err
}
