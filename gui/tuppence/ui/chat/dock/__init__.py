"""The dock above the composer, and a card for each kind of request."""
