"""Students' notebooks and text as HTML that runs no script and loads nothing."""
