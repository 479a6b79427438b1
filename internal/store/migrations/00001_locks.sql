-- Who holds a lock. A row past expires_at was left by a dead process and may be taken over.
CREATE TABLE locks (
    name       TEXT PRIMARY KEY,
    owner      TEXT NOT NULL,
    expires_at BIGINT NOT NULL
);

-- Who waits for one, and since when: at most one row per lock and process.
CREATE TABLE lock_waiters (
    owner      TEXT PRIMARY KEY,
    name       TEXT NOT NULL,
    since      BIGINT NOT NULL,
    expires_at BIGINT NOT NULL
);
