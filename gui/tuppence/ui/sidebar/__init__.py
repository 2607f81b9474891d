"""The list of chats, its search, and notifications."""
