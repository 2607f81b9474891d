"""What the window and the command line share: chats, batches and services."""
