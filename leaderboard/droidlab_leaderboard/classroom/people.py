"""Who a person is."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Person:
    name: str
    sid: str = ""
    email: str = ""

    def is_called(self, who: str) -> bool:
        known = (self.name, self.sid, self.email)
        return who.strip().casefold() in {text.casefold() for text in known if text}
