-- Totals for each hook in each session, so that `hooks` need not read every run. Triggers keep them, and count
-- on a run being deleted before its event. 0, -1 and '' stand for NULL, which a key cannot have.
CREATE TABLE run_tallies (
    session       INTEGER NOT NULL,
    identity      INTEGER NOT NULL,
    event         TEXT NOT NULL,                -- its name
    snapshot      INTEGER NOT NULL,
    entry         INTEGER NOT NULL,
    runs          INTEGER NOT NULL,
    blocks        INTEGER NOT NULL,
    failures      INTEGER NOT NULL,
    total_ms      REAL NOT NULL,
    contexts      INTEGER NOT NULL,             -- runs that added context
    context_chars INTEGER NOT NULL,
    last_at       INTEGER NOT NULL,
    PRIMARY KEY (session, identity, event, snapshot, entry)
) WITHOUT ROWID;
CREATE INDEX runs_by_hook ON runs (session, identity);

CREATE TABLE event_tallies (
    session  INTEGER NOT NULL,
    name     TEXT NOT NULL,
    subject  TEXT NOT NULL,
    snapshot INTEGER NOT NULL,
    events   INTEGER NOT NULL,
    PRIMARY KEY (session, name, subject, snapshot)
) WITHOUT ROWID;

-- The hook itself went wrong, as opposed to saying no.
ALTER TABLE runs ADD COLUMN failed INTEGER AS (
    failed_open OR cause IS 'error' OR status IN ('timed_out', 'signalled', 'not_started')
    OR (status = 'exited' AND exit_code IS NOT 0 AND cause IS NULL)
);

CREATE TRIGGER run_tallied AFTER INSERT ON runs BEGIN
    INSERT INTO run_tallies VALUES (
        new.session, new.identity, coalesce((SELECT name FROM events WHERE at = new.event), ''),
        coalesce(new.snapshot, 0), coalesce(new.entry, -1), 1, new.effect IN ('blocked', 'stopped'), new.failed,
        coalesce(new.duration_ms, 0), new.context NOT NULL, coalesce(length(new.context), 0), new.at
    ) ON CONFLICT (session, identity, event, snapshot, entry) DO UPDATE SET runs = runs + 1,
        blocks = blocks + excluded.blocks, failures = failures + excluded.failures,
        total_ms = total_ms + excluded.total_ms, contexts = contexts + excluded.contexts,
        context_chars = context_chars + excluded.context_chars, last_at = max(last_at, excluded.last_at);
END;
CREATE TRIGGER run_untallied AFTER DELETE ON runs BEGIN
    UPDATE run_tallies SET runs = runs - 1, blocks = blocks - (old.effect IN ('blocked', 'stopped')),
        failures = failures - old.failed, total_ms = total_ms - coalesce(old.duration_ms, 0),
        contexts = contexts - (old.context NOT NULL), context_chars = context_chars - coalesce(length(old.context), 0)
    WHERE (session, identity, event, snapshot, entry) = (
        old.session, old.identity, coalesce((SELECT name FROM events WHERE at = old.event), ''),
        coalesce(old.snapshot, 0), coalesce(old.entry, -1)
    );
    DELETE FROM run_tallies WHERE session = old.session AND identity = old.identity AND runs <= 0;
END;
CREATE TRIGGER event_tallied AFTER INSERT ON events BEGIN
    INSERT INTO event_tallies
    VALUES (new.session, coalesce(new.name, ''), coalesce(new.subject, ''), coalesce(new.snapshot, 0), 1)
    ON CONFLICT (session, name, subject, snapshot) DO UPDATE SET events = events + 1;
END;
CREATE TRIGGER event_untallied AFTER DELETE ON events BEGIN
    UPDATE event_tallies SET events = events - 1 WHERE (session, name, subject, snapshot)
        = (old.session, coalesce(old.name, ''), coalesce(old.subject, ''), coalesce(old.snapshot, 0));
    DELETE FROM event_tallies WHERE events <= 0 AND (session, name, subject, snapshot)
        = (old.session, coalesce(old.name, ''), coalesce(old.subject, ''), coalesce(old.snapshot, 0));
END;

-- Events whose findings depend on what happens next, and when to look again. Event 0 is the session itself.
CREATE TABLE reviews (
    session INTEGER NOT NULL,
    event   INTEGER NOT NULL,
    due     INTEGER NOT NULL,
    PRIMARY KEY (session, event)
) WITHOUT ROWID;
CREATE INDEX turn_ends ON events (session) WHERE kind IN ('stop', 'subagent_stop');
CREATE INDEX events_with_findings ON events (session) WHERE findings NOT NULL;

-- Findings that `config.toml` silences, kept so that they come back when it no longer does.
ALTER TABLE runs ADD COLUMN muted TEXT;
ALTER TABLE events ADD COLUMN muted TEXT;
ALTER TABLE sessions ADD COLUMN muted TEXT;
ALTER TABLE startups ADD COLUMN muted TEXT;

CREATE TRIGGER session_untallied AFTER DELETE ON sessions BEGIN
    DELETE FROM run_tallies WHERE session = old.num;
    DELETE FROM event_tallies WHERE session = old.num;
    DELETE FROM reviews WHERE session = old.num;
END;
