"""`ralph init --learn`: an agent proposes the checks, set-up and dev server, and ralph tries them."""
