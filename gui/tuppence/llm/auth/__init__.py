"""How a request proves to a provider who sends it."""
