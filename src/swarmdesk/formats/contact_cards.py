"""A .vcf file, as a record for each person. Phones and Outlook still write version 2.1."""

import contextlib
import quopri
import re
from collections.abc import Iterator
from typing import BinaryIO

from swarmdesk.formats import text
from swarmdesk.formats.parts import Document, whole

_PROPERTY = re.compile(r'(?:[\w-]+\.)?([\w-]+)((?:;(?:"[^"]*"|[^":;])*+)*+):(.*)')
_LABELS = {"FN": "Name", "N": "Family and given names", "TEL": "Phone", "ADR": "Address"}
_LABELS |= {"ORG": "Organisation", "BDAY": "Birthday", "X-ABLABEL": "Label of the above"}
_BOOKKEEPING = {"END", "VERSION", "PRODID", "REV", "X-MS-OL-DESIGN"}
_NO_KIND = {"encoding", "charset", "value", "quoted-printable", "internet", "voice", "language"}


@contextlib.contextmanager
def read(file: BinaryIO) -> Iterator[Document]:
    """Every field, with its kind, such as `Phone (cell)`."""
    lines = list(_fields(text.decode(file.read())))
    if not lines or not lines[0].startswith("## "):
        raise ValueError("it does not begin with BEGIN:VCARD")
    yield whole(lines, "Shown as records. To edit it, read with raw.")


def _unfolded(source: str) -> Iterator[str]:
    held: list[str] = []
    for line in re.split(r"\r\n|\r|\n", source):
        if held and held[-1].rstrip().endswith("=") and "QUOTED-PRINTABLE" in held[0].upper():
            held[-1:] = [held[-1].rstrip()[:-1], line]
        elif line.startswith((" ", "\t")):
            held.append(line[1:])
        else:
            yield "".join(held)
            held = [line]
    yield "".join(held)


def _fields(source: str) -> Iterator[str]:
    count = 0
    for found in filter(None, map(_PROPERTY.fullmatch, _unfolded(source))):
        name, details, value = found[1].upper(), found[2].lower(), found[3]
        if name == "BEGIN":
            count += 1
            yield f"## Contact {count}"
        elif name not in _BOOKKEEPING and (shown := _value(details, value)):
            label = _LABELS.get(name, name.removeprefix("X-").title())
            if kinds := _kinds(details):
                label += f" ({', '.join(kinds)})"
            yield f"{label}: {shown}"


def _value(details: str, value: str) -> str:
    if re.search(r"base64|encoding=b\b", details) or value.startswith("data:"):
        return "[embedded file, left out]"
    if "quoted-printable" in details and value:
        value = text.decode(quopri.decodestring(value.encode()), details)
    pieces = re.findall(r"(?:\\.|[^;\\])+", value, re.DOTALL)
    joined = ", ".join(filter(str.strip, pieces))
    return re.sub(r"\\(.)", lambda escape: "\n" if escape[1] in "nN" else escape[1], joined)


def _kinds(details: str) -> list[str]:
    """Such as "work" and "cell", from a property's parameters."""
    kinds = []
    for parameter in details.split(";")[1:]:
        if _NO_KIND.isdisjoint(parameter.split("=")):
            kinds.append(parameter.rpartition("=")[2].strip('"'))
    return kinds
