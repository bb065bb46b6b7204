"""The API's result cache: a repeated read gets the same page for a minute of the site's time."""

from collections.abc import Callable

from bot.sandbox.api.call import Call, Page

_LIFETIME = 60
# A clock that stands still expires nothing, so the oldest pages make room.
_MOST_PAGES = 1000
_CREDENTIALS = {"key", "access_token"}


class ResultCache:
    def __init__(self) -> None:
        self._pages: dict[object, tuple[int, Page]] = {}

    def page(self, read: Callable[[Call], Page], call: Call) -> Page:
        params = frozenset(each for each in call.params.items() if each[0] not in _CREDENTIALS)
        key = (read, tuple(call.ids), call.tags, params)
        cached = self._pages.pop(key, None)
        if cached is None or not 0 <= call.now - cached[0] < _LIFETIME:
            cached = (call.now, read(call))
        self._pages[key] = cached
        if len(self._pages) > _MOST_PAGES:
            del self._pages[next(iter(self._pages))]
        return cached[1]
