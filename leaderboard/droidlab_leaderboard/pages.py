"""Filling in HTML templates, which all extend base.html. Everything put into one is escaped."""

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined


class Pages:
    def __init__(self, package: str = __package__, **common: object) -> None:
        """The templates of `package`, each of which is given the `common` values."""
        self._templates = Environment(
            loader=ChoiceLoader([PackageLoader(package), PackageLoader(__package__)]),
            autoescape=True,
            undefined=StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
            auto_reload=False,
        )
        self._templates.filters.update(score="{:.4f}".format, points="{:g}".format)
        self._templates.globals.update(common)

    def render(self, template: str, **values: object) -> str:
        return self._templates.get_template(template).render(values)
