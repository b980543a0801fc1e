"""Filling in the HTML templates. Everything put into one is escaped."""

from jinja2 import Environment, PackageLoader, StrictUndefined

_TEMPLATES = Environment(
    loader=PackageLoader("droidlab_leaderboard"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_TEMPLATES.filters["score"] = "{:.4f}".format


def render(template: str, **values: object) -> str:
    return _TEMPLATES.get_template(template).render(values)
