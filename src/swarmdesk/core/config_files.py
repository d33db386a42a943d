"""Reading and writing `.env` and `swarmdesk.toml`, as people's editors save them."""

import codecs
import io
import os
import re
import tempfile
import tomllib
from collections.abc import Callable, Mapping, MutableMapping
from pathlib import Path
from typing import Any

from swarmdesk.core.errors import UsageError


def read_text(path: Path) -> str:
    """A small text file in UTF-8 or UTF-16, with or without a BOM. A missing file is empty."""
    try:
        raw = path.read_bytes()
    except (FileNotFoundError, NotADirectoryError):
        return ""
    except OSError as error:
        raise UsageError(
            f"Cannot read {path} ({error.strerror}). Check its permissions."
        ) from error
    if raw.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        encoding = "utf-16"
    elif b"\0" in raw[:4]:
        encoding = "utf-16-be" if raw[0] == 0 else "utf-16-le"
    else:
        encoding = "utf-8-sig"
    try:
        text = raw.decode(encoding)
    except UnicodeDecodeError:
        text = raw.decode("cp1252", "replace")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def read_env(path: Path) -> dict[str, str]:
    """The values of a `.env` file. Empty ones count as unset."""
    text = read_text(path)
    if not text:
        return {}
    from dotenv import dotenv_values
    from dotenv.parser import parse_stream

    for binding in parse_stream(io.StringIO(text)):
        if binding.error:
            source = binding.original.string
            line = binding.original.line + source[: len(source) - len(source.lstrip())].count("\n")
            raise UsageError(f"Line {line} of {path} is not NAME=value. Correct or remove it.")
    # `NAME=  # note` reads as the value "# note".
    empty = set(re.findall(r"(?m)^\s*(?:export\s+)?(\w+)\s*=[ \t]+#", text))
    values = {}
    for name, value in dotenv_values(stream=io.StringIO(text)).items():
        if value and value.strip() and not (name in empty and value.startswith("#")):
            values[name] = value.strip()
    return values


def update_env(path: Path, values: Mapping[str, str | None]) -> None:
    """Set variables in a `.env`, or with None remove them, keeping all its other lines."""
    from dotenv.parser import parse_stream

    bindings = parse_stream(io.StringIO(read_text(path)))
    text = "".join(each.original.string for each in bindings if each.key not in values)
    if text and not text.endswith("\n"):
        text += "\n"
    for name, value in values.items():
        if value is not None:
            escaped = value.replace("\\", "\\\\").replace("'", "\\'")
            text += f"{name}='{escaped}'\n"
    write_private(path, text)


def read_toml(path: Path) -> dict[str, Any]:
    """A missing file is empty, and a broken one an error that names it."""
    try:
        return tomllib.loads(read_text(path))
    except tomllib.TOMLDecodeError as error:
        raise UsageError(f"{path} is not valid TOML: {error}. Correct it.") from error


def update_toml(path: Path, change: Callable[[MutableMapping[str, Any]], None]) -> None:
    """Apply `change` to a TOML file, keeping its comments and layout."""
    import tomlkit

    read_toml(path)
    document = tomlkit.parse(read_text(path))
    change(document)
    write_private(path, tomlkit.dumps(document))


def write_private(path: Path, text: str) -> None:
    """Replace a file in one step with one that only its owner can read."""
    path = path.resolve()
    try:
        path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
        descriptor, temporary = tempfile.mkstemp(dir=path.parent, prefix=f"{path.name}.")
        try:
            with os.fdopen(descriptor, "w", encoding="utf-8") as file:
                file.write(text)
            os.replace(temporary, path)
        finally:
            Path(temporary).unlink(missing_ok=True)
    except OSError as error:
        raise UsageError(
            f"Cannot write {path} ({error.strerror}). Check the folder's permissions and space."
        ) from error
