"""The practice office: a mailbox, a calendar, Slack and GitHub that remember what is done."""

from swarmdesk.testing.office.server import Office

__all__ = ["Office"]
