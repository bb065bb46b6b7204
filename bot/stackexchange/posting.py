"""How posting a message to a room or a webhook can fail."""

from bot.errors import UserError


class PostingError(UserError):
    """Nothing was posted. `retry_in` is the least wait before another try."""

    def __init__(self, message: str, retry_in: float = 0) -> None:
        super().__init__(message)
        self.retry_in = retry_in


class Throttled(PostingError):
    pass


class MaybePosted(PostingError):
    """The message may or may not have arrived."""
