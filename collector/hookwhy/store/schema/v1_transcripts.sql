-- How far each of a session's transcript files has been read.
CREATE TABLE transcripts (
    path     TEXT PRIMARY KEY,
    session  INTEGER NOT NULL,                  -- sessions.num
    seen     INTEGER NOT NULL,                  -- bytes read
    restart  INTEGER NOT NULL,                  -- where the next reading begins, at or before that
    imported INTEGER NOT NULL,                  -- bytes read by the latest `import`
    tally    TEXT NOT NULL                      -- JSON: tokens and cost so far
) WITHOUT ROWID;
CREATE INDEX transcripts_by_session ON transcripts (session);

CREATE TRIGGER session_transcripts_removed AFTER DELETE ON sessions BEGIN
    DELETE FROM transcripts WHERE session = old.num;
END;
