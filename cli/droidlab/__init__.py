"""The command line and the release builder."""
