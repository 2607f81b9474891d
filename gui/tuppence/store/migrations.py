"""The schema. Append only: a database's `user_version` counts the steps that it has had."""

MIGRATIONS = (
    (
        "CREATE TABLE chats (id TEXT PRIMARY KEY, info TEXT NOT NULL)",
        """CREATE TABLE messages (
            chat_id TEXT NOT NULL,
            position INTEGER NOT NULL,
            body TEXT NOT NULL,
            PRIMARY KEY (chat_id, position)
        )""",
        "CREATE TABLE state (name TEXT PRIMARY KEY, value TEXT NOT NULL)",
    ),
)
