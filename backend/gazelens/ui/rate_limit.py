"""How often something may happen in a minute, counted in this process."""

import time
from collections import Counter, deque
from threading import Lock

from fastapi import Request

from gazelens.errors import TooManyAttempts

_WINDOW = 60  # seconds


class RateLimit:
    """A sliding window of one minute for each client."""

    def __init__(self, per_minute: int) -> None:
        self.per_minute = per_minute
        self._recent: deque[tuple[float, str]] = deque()
        self._counts: Counter[str] = Counter()
        self._lock = Lock()

    def spend(self, who: str) -> None:
        """Count a request, or raise `TooManyAttempts`.

        A refused request does not count, so memory is bounded by what is let through.
        """
        now = time.monotonic()
        with self._lock:
            while self._recent and self._recent[0][0] < now - _WINDOW:
                _, earlier = self._recent.popleft()
                self._counts[earlier] -= 1
                if not self._counts[earlier]:
                    del self._counts[earlier]
            if self._counts[who] >= self.per_minute:
                raise TooManyAttempts("Too many requests. Wait a minute and try again.")
            self._counts[who] += 1
            self._recent.append((now, who))


def rate_limit(request: Request, name: str, per_minute: int) -> RateLimit:
    """The application's limit of that name. The first request that asks for it makes it."""
    limits: dict[str, RateLimit] = request.app.state.rate_limits
    return limits.setdefault(name, RateLimit(per_minute))
