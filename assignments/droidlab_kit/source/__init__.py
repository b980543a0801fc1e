"""Reading code without running it: for `lab` to copy it, and for a release to outline a lesson."""
