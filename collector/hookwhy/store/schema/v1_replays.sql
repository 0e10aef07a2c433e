-- A hook run again on a recorded payload. It belongs to no session, and is erased with its original.
CREATE TABLE replays (
    at       INTEGER PRIMARY KEY,               -- moved on by a microsecond where two would be equal
    id       TEXT NOT NULL UNIQUE,
    event    TEXT NOT NULL,                     -- events.id
    run      TEXT,                              -- runs.id; NULL where the event as a whole was replayed
    effect   TEXT NOT NULL,                     -- this time
    changed  INTEGER NOT NULL,                  -- it is not the effect of the original
    words    TEXT NOT NULL,                     -- what free text is matched against, a space before each word
    document TEXT NOT NULL,                     -- JSON: both sides, masked
    ingested INTEGER NOT NULL
);
CREATE INDEX replays_by_event ON replays (event);
CREATE INDEX replays_by_run ON replays (run) WHERE run IS NOT NULL;
CREATE INDEX replays_by_ingestion ON replays (ingested);
