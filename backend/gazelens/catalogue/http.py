"""Ask a server for a file, and wait where it says that it is asked too often."""

import math
import time
from collections.abc import Callable
from datetime import UTC
from email.utils import parsedate_to_datetime

import httpx2

from gazelens.errors import Unreachable
from gazelens.wording import count

RETRIES = 5
LONGEST_WAIT = 300  # seconds, for which a worker is held


class Failed(Unreachable):
    """Why a request failed. It never has the address, which may name a person."""


def get(client: httpx2.Client, url: str, limit: int, wait: Callable[[float], None]) -> bytes:
    """The body at `url`, retried while the server limits the rate. Raises `Failed` otherwise.

    Reading stops soon after `limit` bytes. `wait` is given seconds, and returns after them.
    """
    retry = 0
    while True:
        try:
            return _get_once(client, url, limit)
        except httpx2.HTTPStatusError as error:
            status, seconds = error.response.status_code, _seconds_to_wait(error.response, retry)
        except httpx2.InvalidURL:
            raise Failed("GAZELENS_GITHUB_MIRROR is not a valid address") from None
        except httpx2.HTTPError as error:
            raise Failed(str(error) or type(error).__name__) from None
        if seconds is None:
            raise Failed(f"HTTP {status}")
        if seconds > LONGEST_WAIT:
            minutes = count(math.ceil(seconds / 60), "minute")
            raise Failed(f"the server asks for a pause of {minutes} (HTTP {status})")
        if retry == RETRIES:
            raise Failed(f"the server still refuses after {RETRIES} pauses (HTTP {status})")
        wait(seconds)
        retry += 1


def _get_once(client: httpx2.Client, url: str, limit: int) -> bytes:
    content = bytearray()
    with client.stream("GET", url, follow_redirects=True, timeout=20) as response:
        response.raise_for_status()
        for chunk in response.iter_bytes():
            content += chunk
            if len(content) > limit:
                break
    return bytes(content)


def _seconds_to_wait(response: httpx2.Response, retry: int) -> float | None:
    """None if waiting would not help."""
    if response.status_code not in (403, 429, 503):
        return None
    headers = response.headers
    try:
        if retry_after := headers.get("Retry-After"):
            return int(retry_after) if retry_after.isdecimal() else _seconds_until(retry_after)
        if headers.get("X-RateLimit-Remaining") == "0":  # how GitHub's API says it
            return max(1, int(headers.get("X-RateLimit-Reset", "")) - time.time())
    except ValueError:
        pass  # as if it had named no time
    return 2 ** (retry + 1) if response.status_code == 429 else None


def _seconds_until(date: str) -> float:
    """HTTP's dates are in GMT, even in the form that does not say so."""
    return max(1, parsedate_to_datetime(date).replace(tzinfo=UTC).timestamp() - time.time())
