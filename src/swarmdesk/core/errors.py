"""Errors that are addressed to someone: each message names the cause and the next step."""

import contextlib
import errno
from collections.abc import Iterator


class SwarmdeskError(Exception):
    """A failure that the user can act on. Shown as one sentence, without a traceback."""

    exit_status = 1
    kind = "failed"
    field: str | None = None
    """The given value that is wrong, where it is one. A form shows the message beside it."""


class UsageError(SwarmdeskError):
    """A wrong command, argument or setting."""

    exit_status = 2
    kind = "settings"


class FieldError(UsageError):
    """One of several given values is wrong."""

    def __init__(self, field: str, message: str) -> None:
        super().__init__(message)
        self.field = field


class NotFoundError(UsageError):
    """No such thread, approval or routine."""


class ConflictError(UsageError):
    """Someone else got there first: the approval is already decided."""


class ThreadBusyError(SwarmdeskError):
    """The thread has a run in progress, here or in another process."""


class StoreError(SwarmdeskError):
    """The database cannot be read or written."""

    kind = "store"


class LeaseLostError(StoreError):
    """Another process took the thread over, so this one may write no more."""


class LimitError(SwarmdeskError):
    """A limit on steps, tokens or dollars was reached."""

    exit_status = 4
    kind = "limit"


class ModelError(SwarmdeskError):
    """The model gave no usable reply."""

    kind = "model"


class ToolError(SwarmdeskError):
    """The tool did not do its job. The message goes to the model as an error result."""


class UnansweredError(ToolError):
    """A read has had all its attempts, and met a passing fault each time."""


class TransientError(ToolError):
    """The service refused for now and did nothing. A read is tried again."""

    def __init__(self, message: str, retry_after: float | None = None) -> None:
        super().__init__(message)
        self.retry_after = retry_after


class OutcomeUnknownError(TransientError):
    """The request left, and nobody can tell whether it took effect. Only a read is tried again."""


def unexpected(error: BaseException) -> SwarmdeskError:
    """A bug or a full disk, in words for the user. The caller logs its traceback."""
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
        return SwarmdeskError(
            f"There was no room to write {error.filename or 'the output'} ({error.strerror}). "
            "Free some space, then try again: `swarmdesk resume THREAD` carries a run on."
        )
    cause = f"{type(error).__name__}: {error}"
    return SwarmdeskError(f"Unexpected {cause}. Run with --verbose to see where.")


@contextlib.contextmanager
def blaming(field: str) -> Iterator[None]:
    """Lay a wrong value that is found inside at this field's door."""
    try:
        yield
    except (FieldError, ConflictError, NotFoundError):
        raise
    except (UsageError, ToolError) as error:
        raise FieldError(field, str(error)) from error
