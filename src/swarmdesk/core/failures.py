"""Telling from a failure whether its action may have happened all the same."""

import re

from swarmdesk.core.errors import OutcomeUnknownError, SwarmdeskError

_NEVER_LEFT = {"ConnectError", "ConnectTimeout", "ConnectionRefusedError", "gaierror"}
_LOST_ON_THE_WAY = ("Timeout", "Connection", "Transport", "Disconnected", "IncompleteRead")
_AFTER_LEAVING = {
    "ReadTimeout",
    "ReadError",
    "RemoteProtocolError",
    "RemoteDisconnected",
    "ConnectionResetError",
    "JSONDecodeError",
    "SSLEOFError",
    "SSLZeroReturnError",
    "SMTPServerDisconnected",
    "abort",  # imaplib's name for a line that broke.
}
_SAYS_LOST = re.compile(
    r"timed out|(Read|Write)Timeout|connection (reset|aborted)|server (error|disconnected)"
    r"|bad gateway|gateway time-?out|service unavailable",
    re.IGNORECASE,
)


class TimedOutError(SwarmdeskError):
    """The tool outlasted its time, and may still be running."""


def leaves_outcome_unknown(error: BaseException) -> bool:
    """Whether the action may have happened all the same.

    Users' tools raise the errors of any HTTP or mail client, so these are known by their names.
    """
    if isinstance(error, SwarmdeskError):
        return isinstance(error, OutcomeUnknownError | TimedOutError)
    if isinstance(error, BaseExceptionGroup):
        return any(map(leaves_outcome_unknown, error.exceptions))
    chain: list[BaseException] = []
    link: BaseException | None = error
    while link is not None and link not in chain:
        chain.append(link)
        link = link.__cause__ or link.__context__
    names = set()
    for raised in chain:
        names |= {kind.__name__ for kind in type(raised).__mro__}
    # This comes first, since one server may have refused the line before another took the request.
    if names & _AFTER_LEAVING or any(500 <= _status(each) < 600 for each in chain):
        return True
    if names & _NEVER_LEFT:
        return False
    every_name = " ".join(names)
    return any(word in every_name for word in _LOST_ON_THE_WAY)


def says_outcome_unknown(text: str) -> bool:
    """The same for a tool that catches its errors and returns their words, as stock ones do."""
    return _SAYS_LOST.search(text) is not None


def _status(error: BaseException) -> int:
    for holder in (error, getattr(error, "response", None)):
        for name in ("status_code", "status", "code"):
            status = getattr(holder, name, None)
            if isinstance(status, int):
                return status
    return 0
