"""Refusals that a caller may want to tell from the rest."""

from bot.errors import UserError


class NotFound(UserError):
    """Also for what the person may not see, so that they don't learn that it exists."""


class UnknownSite(NotFound):
    pass


class NoLongerSuggested(NotFound):
    pass


class NoSuchQuestion(UserError):
    """The site does not show a question that a person has named."""


class Changed(UserError):
    """What a person acted on is no longer as they saw it."""
