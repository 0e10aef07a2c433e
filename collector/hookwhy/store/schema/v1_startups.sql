-- One launch of an agent, MCP server, worker or command.
CREATE TABLE startups (
    at          INTEGER PRIMARY KEY,            -- moved on by a microsecond where two would be equal
    id          TEXT NOT NULL UNIQUE,
    status      TEXT NOT NULL,
    agent       TEXT,
    cwd         TEXT,
    session     TEXT,                           -- sessions.id: the first that it, or its parent, launched
    parent      TEXT,                           -- the id of the startup that it ran under
    duration_ms REAL,
    imported    INTEGER NOT NULL,
    running     INTEGER NOT NULL,               -- its runner is still at work
    problem     INTEGER NOT NULL,               -- it failed, or one of its findings is a warning or an error
    death       TEXT,                           -- the same for repeats of one problem
    words       TEXT NOT NULL,                  -- what free text is matched against, a space before each word
    findings    TEXT,
    diagnostic  TEXT NOT NULL,                  -- JSON, masked and cut to its bounds
    ingested    INTEGER NOT NULL
);
CREATE INDEX startups_by_ingestion ON startups (ingested);
CREATE INDEX startups_by_parent ON startups (parent) WHERE parent IS NOT NULL;
CREATE INDEX startups_by_death ON startups (death) WHERE death IS NOT NULL;
CREATE INDEX sessions_by_startup ON sessions (startup) WHERE startup IS NOT NULL;
