"""The token by which a page proves that it is this server's."""

import hashlib

from fastapi import Request

COOKIE = "gazelens_session"


def csrf_token(request: Request) -> str:
    """The token that pages send with each change, or "" without a session.

    Another site can read neither it nor the cookie that it derives from.
    """
    secret = request.cookies.get(COOKIE)
    return hashlib.sha256(f"csrf {secret}".encode()).hexdigest() if secret else ""
