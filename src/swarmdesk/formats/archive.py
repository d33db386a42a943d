"""Office files are ZIP archives. Their table of contents is checked before anything is unpacked."""

import zipfile
from typing import BinaryIO

from swarmdesk.formats.files import MB, FileError, encrypted

UNPACKED_MB, PARSED_MB, MOST_MEMBERS, STEEPEST_RATIO = 256, 48, 10_000, 200
_FORMATS = {"word": "docx", "xl": "xlsx", "ppt": "pptx"}


def format_of(file: BinaryIO) -> str:
    """The kind of document that the archive is, else `zip`."""
    try:
        with zipfile.ZipFile(file) as archive:
            members = archive.infolist()
    except (zipfile.BadZipFile, NotImplementedError, ValueError, OSError):
        raise FileError("damaged", "It is damaged or cut short. Ask for a fresh copy.") from None
    names = {member.filename.replace("\\", "/").lower() for member in members}
    kind = "zip"
    if "[content_types].xml" in names:
        tops = {name.partition("/")[0] for name in names}
        kind = next((each for top, each in _FORMATS.items() if top in tops), kind)
        kind = "xlsb" if "xl/workbook.bin" in names else kind
    elif "meta-inf/container.xml" in names:
        kind = "epub"
    elif "meta-inf/manifest.xml" in names and names & {"content.xml", "encrypted-package"}:
        kind = "odf"
    if kind != "zip" and any(member.flag_bits & 1 for member in members):
        raise encrypted()
    if kind != "zip" or len(members) > MOST_MEMBERS:
        check_size(members)
    return kind


def check_size(members: list[zipfile.ZipInfo]) -> None:
    """Refuse members that would unpack to more than the limits."""
    # zipfile never gives more of a member than its stated size, so the sizes can be relied on.
    unpacked = sum(member.file_size for member in members)
    packed = sum(member.compress_size for member in members)
    parsed = sum(member.file_size for member in members if _becomes_a_tree(member.filename))
    limits = {
        f"{UNPACKED_MB} MB": unpacked > UNPACKED_MB * MB,
        f"{PARSED_MB} MB of text": parsed > PARSED_MB * MB,
        f"{MOST_MEMBERS:,} members": len(members) > MOST_MEMBERS,
        f"{STEEPEST_RATIO} times its size": unpacked > max(16 * MB, STEEPEST_RATIO * packed),
    }
    for limit, exceeded in limits.items():
        if exceeded:
            raise FileError(
                "too_large",
                f"It is too large: it unpacks to {unpacked / MB:,.0f} MB, past the limit of "
                f"{limit}. Ask for a smaller file.",
            )


def _becomes_a_tree(name: str) -> bool:
    """Sheets are streamed and media are left as they are. The rest is parsed whole, in memory."""
    is_sheet = name.startswith(("xl/worksheets/", "content.xml"))
    return name.endswith((".xml", ".rels")) and not is_sheet
