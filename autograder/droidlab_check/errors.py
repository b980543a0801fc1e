"""The one error that is shown without a traceback."""


class UserError(Exception):
    """Something a person can put right. The message says what is wrong and what to do."""
