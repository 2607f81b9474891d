"""The schema. Append only: a database's `user_version` counts the migrations applied to it."""

_CHATS = (
    "CREATE TABLE chats (id TEXT PRIMARY KEY, info TEXT NOT NULL)",
    """CREATE TABLE messages (
        chat_id TEXT NOT NULL,
        position INTEGER NOT NULL,
        body TEXT NOT NULL,
        PRIMARY KEY (chat_id, position)
    )""",
    "CREATE TABLE state (name TEXT PRIMARY KEY, value TEXT NOT NULL)",
    # A database of the first release lacks this row until the traces of its deleted chats are cleared.
    "INSERT INTO state VALUES ('lists_deletions', 'true')",
)

# Money is a whole number of trillionths of a dollar. `day` is the local date when the call began.
_LEDGER = (
    """CREATE TABLE calls (
        id INTEGER PRIMARY KEY,
        reservation TEXT,
        started REAL NOT NULL,
        day TEXT NOT NULL,
        project TEXT NOT NULL,
        chat TEXT NOT NULL,
        position INTEGER NOT NULL,
        purpose TEXT NOT NULL,
        provider TEXT NOT NULL,
        model TEXT NOT NULL,
        asked TEXT NOT NULL,
        key_name TEXT NOT NULL,
        input INTEGER, cache_read INTEGER, cache_write INTEGER,
        output INTEGER, reasoning INTEGER, cache_write_long INTEGER,
        estimate TEXT,
        rates TEXT,
        cost INTEGER,
        basis TEXT,
        saved INTEGER NOT NULL,
        seconds REAL NOT NULL,
        first_token_seconds REAL
    )""",
    "CREATE INDEX calls_by_day ON calls (day)",
    "CREATE INDEX calls_by_chat ON calls (chat)",
    "CREATE INDEX calls_without_price ON calls (provider) WHERE basis = 'unknown'",
    "CREATE TRIGGER calls_are_kept BEFORE DELETE ON calls BEGIN SELECT raise(ABORT, 'append only'); END",
    "CREATE TRIGGER calls_are_final BEFORE UPDATE ON calls BEGIN SELECT raise(ABORT, 'append only'); END",
    """CREATE TABLE late_prices (
        call_id INTEGER PRIMARY KEY, rates TEXT NOT NULL, cost INTEGER NOT NULL,
        basis TEXT NOT NULL, saved INTEGER NOT NULL
    )""",
    """CREATE TABLE reservations (
        id TEXT PRIMARY KEY, owner TEXT NOT NULL, key TEXT NOT NULL, amount INTEGER NOT NULL, entry TEXT NOT NULL
    ) WITHOUT ROWID""",
    # Running totals keep reports and cap checks as quick for a million calls as for ten.
    """CREATE TABLE totals (
        grouping TEXT, day TEXT, name TEXT,
        calls INTEGER, input INTEGER, cache_read INTEGER, output INTEGER,
        cost INTEGER, saved INTEGER, unpriced INTEGER, estimated INTEGER, local INTEGER,
        PRIMARY KEY (grouping, day, name)
    ) WITHOUT ROWID""",
    "CREATE INDEX totals_by_chat ON totals (name, day) WHERE grouping = 'chat'",
    """CREATE VIEW call_groups AS
        SELECT id, 'model' AS grouping, day, provider || '/' || model AS name FROM calls
        UNION ALL SELECT id, 'key', day, provider || '/' || key_name FROM calls
        UNION ALL SELECT id, 'project', day, project FROM calls
        UNION ALL SELECT id, 'chat', day, chat FROM calls""",
    """CREATE TRIGGER count_call AFTER INSERT ON calls BEGIN
        INSERT INTO totals
        SELECT grouping, day, name, 1, ifnull(new.input, 0), ifnull(new.cache_read, 0), ifnull(new.output, 0),
            ifnull(new.cost, 0), new.saved, new.basis IS 'unknown', new.basis IS 'estimated', new.basis IS 'local'
        FROM call_groups WHERE id = new.id
        ON CONFLICT DO UPDATE SET
            calls = calls + 1, input = input + excluded.input, cache_read = cache_read + excluded.cache_read,
            output = output + excluded.output, cost = cost + excluded.cost, saved = saved + excluded.saved,
            unpriced = unpriced + excluded.unpriced, estimated = estimated + excluded.estimated,
            local = local + excluded.local;
        DELETE FROM reservations WHERE id = new.reservation;
    END""",
    """CREATE TRIGGER count_late_price AFTER INSERT ON late_prices BEGIN
        UPDATE totals
        SET cost = cost + new.cost, saved = saved + new.saved, unpriced = unpriced - 1,
            estimated = estimated + (new.basis = 'estimated')
        WHERE (grouping, day, name) IN (SELECT grouping, day, name FROM call_groups WHERE id = new.call_id);
    END""",
)

# `cost` includes `search_fees`. A late price is for the tokens alone.
_SEARCHES = (
    "ALTER TABLE calls ADD COLUMN searches INTEGER DEFAULT 0",
    "ALTER TABLE calls ADD COLUMN search_fees INTEGER DEFAULT 0",
    "CREATE INDEX calls_with_searches ON calls (day, searches, search_fees) WHERE searches > 0",
)

# `cost` is NULL if a call had no price.
_CHECKS = (
    """CREATE TABLE checked_runs (
        id INTEGER PRIMARY KEY, ended REAL NOT NULL, project TEXT NOT NULL, chat TEXT NOT NULL,
        model TEXT NOT NULL, effort TEXT NOT NULL, verdict TEXT NOT NULL, cost INTEGER
    )""",
    "CREATE INDEX checked_runs_by_project ON checked_runs (project)",
    "CREATE INDEX checked_runs_by_chat ON checked_runs (chat)",
)

# `cost` is what the misses cost more than hits would have.
_CACHE_MISSES = (
    """CREATE TABLE cache_misses (
        day TEXT, cause TEXT, calls INTEGER NOT NULL, cost INTEGER NOT NULL, unpriced INTEGER NOT NULL,
        PRIMARY KEY (day, cause)
    ) WITHOUT ROWID""",
)

# `Landmark` repeats each condition, since SQLite uses a partial index only for a query that has the same one.
_LANDMARKS = (
    """CREATE INDEX summaries ON messages (chat_id, position) WHERE body GLOB '{"role":"notice"*"summary":*'""",
    """CREATE INDEX checklists ON messages (chat_id, position) WHERE body GLOB '{"role":"tool"*"checklist"*'""",
    """CREATE INDEX checks ON messages (chat_id, position) WHERE body GLOB '{"role":"notice"*"command":*'""",
)

MIGRATIONS = (_CHATS, _LEDGER, _SEARCHES, _CHECKS, _CACHE_MISSES, _LANDMARKS)
