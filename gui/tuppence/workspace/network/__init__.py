"""What sandboxed commands can reach: a loopback for each chat, and a proxy that asks about each host."""
