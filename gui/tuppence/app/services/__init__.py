"""What all chats share."""
