"""All that a Slack message shows: its text, its blocks and its attachments, in Slack's markup."""

import re
from collections.abc import Iterator
from typing import Any

from swarmdesk.apps.composio.client import Json

_MENTIONS = {
    "user": ("<@{}>", "user_id"),
    "channel": ("<#{}>", "channel_id"),
    "usergroup": ("@{}", "usergroup_id"),
    "broadcast": ("@{}", "range"),
    "emoji": (":{}:", "name"),
}
_INLINE = ("rich_text_section", "rich_text_quote", "rich_text_preformatted")
_PARTS = ("title", "text", "label", "fields", "elements", "description", "alt_text")


def whole_text(message: Json) -> str:
    """Each part once."""
    text = message.get("text") or ""
    # What a person types is sent twice: as text, and as a block of rich text. An app's may say more.
    parts = [text]
    for block in message.get("blocks") or ():
        part = _block(block)
        if not text or block.get("type") != "rich_text" or _words(part) - _words(text):
            parts.append(part)
    for attachment in message.get("attachments") or ():
        parts.append(_attachment(attachment))
    return "\n".join(dict.fromkeys(part for part in parts if part.strip()))


def _words(text: str) -> set[str]:
    return set(re.findall(r"[^\W_]+", text))


def _attachment(attachment: Json) -> str:
    body = "\n".join(dict.fromkeys(filter(None, _attachment_parts(attachment))))
    body = body or attachment.get("fallback") or ""
    author = attachment.get("author_name") or attachment.get("author_subname")
    if not author and attachment.get("author_id"):
        author = f"<@{attachment['author_id']}>"
    return "> " + f"{author}: {body}".replace("\n", "\n> ") if author else body


def _attachment_parts(attachment: Json) -> Iterator[str | None]:
    yield from (attachment.get(name) for name in ("pretext", "title", "title_link", "text"))
    for field in attachment.get("fields") or ():
        yield ": ".join(str(field[name]) for name in ("title", "value") if field.get(name))
    yield from map(_block, attachment.get("blocks") or ())
    for shared in () if attachment.get("text") else attachment.get("message_blocks") or ():
        yield whole_text(shared.get("message") or {})


def _block(node: Any) -> str:
    if isinstance(node, list):
        return "\n".join(filter(None, map(_block, node)))
    if not isinstance(node, dict):
        return "" if node is None else str(node)
    kind = node.get("type")
    if kind == "table":
        rows = node.get("rows") or ()
        lines = []
        for row in rows:
            lines.append(" | ".join(_block(cell).replace("\n", " ") for cell in row))
        return "\n".join(lines)
    if kind in _MENTIONS:
        form, key = _MENTIONS[kind]
        return form.format(node.get(key, ""))
    if kind == "link":
        return f"<{node.get('url')}|{node.get('text') or ''}>"
    if kind in _INLINE:
        return "".join(map(_block, node.get("elements") or ()))
    return _block([node.get(name) for name in _PARTS])
