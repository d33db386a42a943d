"""What the agency's Slack tools call."""

from swarmdesk.apps.slack.posts import post, posting
from swarmdesk.apps.slack.reading import find_user, read, search, unread

__all__ = ["find_user", "post", "posting", "read", "search", "unread"]
