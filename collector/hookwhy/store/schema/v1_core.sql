-- Times are microseconds since the epoch. `ingested` is when a row was last written: it only ever grows, so it
-- is both the clock for retention and the cursor for followers.

-- One conversation of one agent.
CREATE TABLE sessions (
    num           INTEGER PRIMARY KEY AUTOINCREMENT,
    id            TEXT NOT NULL UNIQUE,
    agent         TEXT NOT NULL,
    session_id    TEXT,                         -- the agent's own id
    agent_version TEXT,
    cwd           TEXT,                         -- the project folder
    state         TEXT NOT NULL,                -- live, ended or lost
    started_at    INTEGER NOT NULL,
    last_at       INTEGER NOT NULL,
    resumed_at    INTEGER,                      -- its latest start event
    ended_at      INTEGER,                      -- its latest end event
    pid           INTEGER,
    pid_started   REAL,                         -- seconds after boot: with pid, names one process
    startup       TEXT,                         -- the id of the startup that launched it
    transcript    TEXT,
    environment   INTEGER,                      -- environments.num
    imported      INTEGER NOT NULL DEFAULT 0,
    events        INTEGER NOT NULL DEFAULT 0,   -- this and the next four are kept by triggers
    runs          INTEGER NOT NULL DEFAULT 0,
    blocks        INTEGER NOT NULL DEFAULT 0,
    problems      INTEGER NOT NULL DEFAULT 0,
    prompts       INTEGER NOT NULL DEFAULT 0,
    turns         INTEGER,                      -- as the agent reports them
    tokens        INTEGER,
    cost_usd      REAL,
    findings      TEXT,                         -- JSON
    problem       INTEGER NOT NULL DEFAULT 0,   -- one of its own findings is a warning or an error
    ingested      INTEGER NOT NULL
);
CREATE INDEX sessions_by_start ON sessions (started_at);
CREATE INDEX sessions_by_process ON sessions (pid);
CREATE INDEX sessions_live ON sessions (state) WHERE state = 'live';

-- Something that an agent announced.
CREATE TABLE events (
    at          INTEGER PRIMARY KEY,            -- moved on by a microsecond where two would be equal
    id          TEXT NOT NULL UNIQUE,
    session     INTEGER NOT NULL,               -- sessions.num
    key         INTEGER NOT NULL,               -- the same for events that only their order tells apart
    name        TEXT,                           -- the agent's word for it
    kind        TEXT NOT NULL,                  -- the shared word for it
    tool        TEXT,
    call_id     TEXT,
    turn_id     TEXT,
    subagent    TEXT,
    mode        TEXT,
    subject     TEXT,                           -- what matchers were compared with
    summary     TEXT NOT NULL,
    cwd         TEXT,
    project     TEXT,
    payload     INTEGER,                        -- payloads.num
    partial     INTEGER NOT NULL,               -- no hook or witness was given the whole payload
    snapshot    INTEGER,                        -- snapshots.num
    environment INTEGER,
    imported    INTEGER NOT NULL,
    effect      TEXT NOT NULL,
    witnesses   TEXT,                           -- JSON: [id, source, time] of each
    findings    TEXT,
    problem     INTEGER NOT NULL DEFAULT 0,     -- one of its own findings is a warning or an error
    ingested    INTEGER NOT NULL
);
CREATE INDEX events_by_key ON events (key);
CREATE INDEX events_by_session ON events (session);
CREATE INDEX events_by_ingestion ON events (ingested);

-- One command answering one event.
CREATE TABLE runs (
    at            INTEGER PRIMARY KEY,
    id            TEXT NOT NULL UNIQUE,
    event         INTEGER NOT NULL,             -- events.at
    session       INTEGER NOT NULL,
    ingested      INTEGER NOT NULL,
    identity      INTEGER NOT NULL,             -- the same for runs of the same hook
    copies        INTEGER NOT NULL,             -- how many times that hook runs for one event
    status        TEXT NOT NULL,
    exit_code     INTEGER,
    signal        INTEGER,
    duration_ms   REAL,
    held_ms       REAL,                         -- how long a child kept its output open after it had exited
    effect        TEXT NOT NULL,
    cause         TEXT,                         -- decision or error
    failed_open   INTEGER NOT NULL,
    problem       INTEGER NOT NULL,
    imported      INTEGER NOT NULL,
    payload       INTEGER,
    snapshot      INTEGER,
    entry         INTEGER,                      -- its place in the snapshot's entries
    config_known  INTEGER NOT NULL,             -- the entry is known to have stood so at the time
    environment   INTEGER,
    cwd           TEXT,
    stdout_size   INTEGER NOT NULL,             -- true sizes in bytes; the stored copies may be cut
    stderr_size   INTEGER NOT NULL,
    masked        INTEGER NOT NULL,             -- secrets masked in its command and output
    stripped      INTEGER NOT NULL,             -- its output was replaced by lengths
    command       TEXT NOT NULL,
    findings      TEXT,
    reason        TEXT,
    context       TEXT,
    updated_input TEXT,
    stdout        BLOB,                         -- text, or a blob where it is not UTF-8
    stderr        BLOB
);
CREATE INDEX runs_by_event ON runs (event);
CREATE INDEX runs_by_session ON runs (session);
CREATE INDEX runs_by_ingestion ON runs (ingested);

-- What hooks were given, once for all the events and runs that share it.
CREATE TABLE payloads (
    num      INTEGER PRIMARY KEY AUTOINCREMENT,
    key      INTEGER NOT NULL,                  -- events.key
    digest   INTEGER NOT NULL,
    size     INTEGER NOT NULL,                  -- the true size in bytes
    cut      INTEGER NOT NULL,
    stripped INTEGER NOT NULL,                  -- its text was replaced by lengths
    masked   INTEGER NOT NULL,
    body     BLOB,
    UNIQUE (key, digest)
);

-- PATH and the few variables that the agent sets for hooks.
CREATE TABLE environments (num INTEGER PRIMARY KEY AUTOINCREMENT, variables TEXT NOT NULL UNIQUE);

-- An agent's hook entries and script hashes as they once stood; never the rest of its settings.
CREATE TABLE snapshots (num INTEGER PRIMARY KEY AUTOINCREMENT, digest TEXT NOT NULL UNIQUE, entries TEXT NOT NULL);

-- A stretch of time during which a place's settings are known to have matched a snapshot.
CREATE TABLE sightings (
    place    TEXT NOT NULL,
    since    INTEGER NOT NULL,
    until    INTEGER NOT NULL,
    snapshot INTEGER NOT NULL,
    files    TEXT NOT NULL,                     -- JSON: when each file had last changed
    PRIMARY KEY (place, since)
) WITHOUT ROWID;

-- Erased sessions, so that no import brings them back.
CREATE TABLE tombstones (session TEXT PRIMARY KEY, at INTEGER NOT NULL) WITHOUT ROWID;

-- Cursors and counters.
CREATE TABLE meta (name TEXT PRIMARY KEY, value BLOB) WITHOUT ROWID;

-- The search index. Each field value in `facets` is a token, so that any mix of fields and words is one look-up
-- that comes back in time order.
CREATE TABLE facets (num INTEGER PRIMARY KEY AUTOINCREMENT, field TEXT NOT NULL, value TEXT NOT NULL, UNIQUE (field, value));
CREATE VIRTUAL TABLE runs_index USING fts5 (words, facets, columnsize = 0);
CREATE VIRTUAL TABLE events_index USING fts5 (words, facets, columnsize = 0);

CREATE TRIGGER event_added AFTER INSERT ON events BEGIN
    UPDATE sessions SET events = events + 1, blocks = blocks + (new.effect IN ('blocked', 'stopped')),
        prompts = prompts + (new.kind = 'prompt'), problems = problems + new.problem WHERE num = new.session;
END;
CREATE TRIGGER event_removed AFTER DELETE ON events BEGIN
    UPDATE sessions SET events = events - 1, blocks = blocks - (old.effect IN ('blocked', 'stopped')),
        prompts = prompts - (old.kind = 'prompt'), problems = problems - old.problem WHERE num = old.session;
END;
CREATE TRIGGER event_changed AFTER UPDATE OF effect, problem ON events BEGIN
    UPDATE sessions SET problems = problems + new.problem - old.problem,
        blocks = blocks + (new.effect IN ('blocked', 'stopped')) - (old.effect IN ('blocked', 'stopped'))
        WHERE num = new.session;
END;
CREATE TRIGGER run_added AFTER INSERT ON runs BEGIN
    UPDATE sessions SET runs = runs + 1, problems = problems + new.problem WHERE num = new.session;
END;
CREATE TRIGGER run_removed AFTER DELETE ON runs BEGIN
    UPDATE sessions SET runs = runs - 1, problems = problems - old.problem WHERE num = old.session;
END;
CREATE TRIGGER run_changed AFTER UPDATE OF problem ON runs BEGIN
    UPDATE sessions SET problems = problems + new.problem - old.problem WHERE num = new.session;
END;
