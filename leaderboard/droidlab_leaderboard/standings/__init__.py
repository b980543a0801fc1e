"""Final standings: which entry counts, its place and bonus, and the files that show them."""
