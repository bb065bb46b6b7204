"""Refusals that a caller may want to tell from the rest."""

from bot.errors import UserError


class NotFound(UserError):
    """Also for what the person may not see, so that they don't learn that it exists."""


class NoLongerSuggested(NotFound):
    pass
