"""The command line and the release builder."""

import sys

# nbformat's validator would load this optional grammar, which takes two seconds and is never used.
sys.modules.setdefault("rfc3987_syntax", None)  # type: ignore[arg-type]
