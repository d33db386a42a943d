"""What to do when nobody can tell whether an app took an action."""

import contextlib
import re
from collections.abc import Callable, Iterator

from swarmdesk.call import Call
from swarmdesk.core.errors import OutcomeUnknownError, ToolError

CLOCK_SKEW = 120
"""The seconds by which an app's clock may lag this machine's."""


def checked_if_unknown[T](
    call: Call, send: Callable[[], T], place: str, look: Callable[[], str | None]
) -> T:
    """Send once. If nobody can tell whether it went, `look` in `place` and say what is there.

    The outcome stays unknown either way: a match may be an earlier twin, and a message may be
    slow to appear.
    """
    try:
        return send()
    except OutcomeUnknownError as error:
        try:
            found = look()
            finding = (
                f"A match was found in {place} ({found}), so it very likely went through."
                if found
                else f"Nothing matching was found in {place} yet, but it may still appear."
            )
        except ToolError:
            finding = f"A check of {place} failed too."
        call.progress(f"The app did not confirm the action. {finding}")
        raise OutcomeUnknownError(f"{error} {finding}") from None


@contextlib.contextmanager
def before_sending() -> Iterator[None]:
    """For steps that prepare a send. Whatever became of them, the send itself has not happened."""
    try:
        yield
    except OutcomeUnknownError as error:
        raise ToolError(f"Nothing was sent. {error}") from None


def bare_letters(text: str) -> str:
    """What stays the same when an app rewrites a text into its own markup."""
    return re.sub(r"&\w+;|[\W_]", "", text)


def approved_plan[T](call: Call, kind: type[T]) -> T:
    """What the call's `describe_call` worked out, and the user was shown."""
    if not isinstance(call.intent.plan, kind):
        raise ToolError("This tool must describe its call first. Give it a `describe_call`.")
    return call.intent.plan
