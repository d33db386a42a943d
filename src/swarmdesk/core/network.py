"""What all of our HTTP clients share."""

import contextlib
import ssl
import time
from email.utils import parsedate_to_datetime
from functools import cache


@cache
def tls_context() -> ssl.SSLContext:
    """Made once, since loading the certificates takes longer than most requests."""
    import httpx

    return httpx.create_ssl_context()


def parse_retry_after(header: str | None) -> float | None:
    """A `Retry-After` header, which holds seconds or a date, as seconds from now."""
    if not header:
        return None
    with contextlib.suppress(ValueError):
        return max(0.0, float(header))
    with contextlib.suppress(ValueError):
        return max(0.0, parsedate_to_datetime(header).timestamp() - time.time())
    return None
