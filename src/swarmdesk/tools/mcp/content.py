"""An MCP result as a tool's result. No kind of content is dropped."""

import base64
import binascii
import json
import mimetypes
from collections.abc import Sequence
from pathlib import PurePosixPath
from typing import Any
from urllib.parse import unquote, urlsplit

from mcp import types

from swarmdesk.call import MARKS, Call
from swarmdesk.core.errors import ToolError
from swarmdesk.core.results import ToolResult, to_json
from swarmdesk.workspace import overwrite, paths

_PICTURES = ("image/png", "image/jpeg", "image/gif", "image/webp")
"""What providers take. Any other kind would cost the whole request."""


def result_of(call: Call, reply: types.CallToolResult) -> ToolResult:
    """Text stays text, pictures are shown, and other bytes become files in the workspace."""
    images: list[str] = []
    texts = [_text_of(call, part, images) for part in reply.content]
    data = reply.structuredContent
    if data is not None and not _is_told(data, texts):
        texts.append(to_json(data))
    return ToolResult("\n".join(texts), is_error=reply.isError, images=images)


def _text_of(call: Call, part: types.ContentBlock, images: list[str]) -> str:
    if isinstance(part, types.TextContent):
        return part.text
    if isinstance(part, types.ResourceLink):
        return f"[{part.name}]({part.uri}) {part.description or ''}".strip()
    if not isinstance(part, types.EmbeddedResource):
        data, kind, name = part.data, part.mimeType, str(part.type)
    elif isinstance(resource := part.resource, types.TextResourceContents):
        return f"[{resource.uri}]\n{resource.text}"
    else:
        name = unquote(PurePosixPath(urlsplit(str(resource.uri)).path).name) or "resource"
        data, kind = resource.blob, resource.mimeType or "application/octet-stream"
    if kind in _PICTURES:
        images.append(f"data:{kind};base64,{data}")
        return f"[An image, {kind}]"
    try:
        content = base64.b64decode(data)
        if kind.startswith("text/"):
            return f"[{name}]\n{content.decode(errors='replace')}"
        return f"[{kind}, saved as {_saved(call, name, kind, content)}]"
    except (binascii.Error, ToolError) as error:  # The call has run, so it is no failure.
        return f"[{kind}, which was not saved: {error}]"


def _saved(call: Call, name: str, kind: str, content: bytes) -> str:
    if call.mode == "plan" or call.journal.notes.get(MARKS, "planning"):
        raise ToolError("nothing is written in plan mode")
    suffix = "" if PurePosixPath(name).suffix else mimetypes.guess_extension(kind) or ""
    path = paths.resolve(call.settings, paths.ATTACHMENTS) / paths.safe_name(name + suffix)
    if paths.runs_by_itself(call.settings, path) or not paths.is_inside(call.settings, path):
        raise ToolError(f"a file cannot be put at {path}")
    return paths.display(call.settings, overwrite.save_new_download(call, path, content))


def _is_told(data: dict[str, Any], texts: Sequence[str]) -> bool:
    """Most servers repeat their data as text, and wrap a value that is no object."""

    def parsed(text: str) -> object:
        try:
            return json.loads(text)
        except (ValueError, RecursionError):
            return text

    values = [*map(parsed, texts)]
    told = [*values, *texts, values]
    return data in told or (len(data) == 1 and next(iter(data.values())) in told)
