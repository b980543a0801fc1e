"""Reading code without running it, to copy it or to tell if it has changed. No mark rests on it."""
