"""The parts of a Word, Excel or PowerPoint file. Saving rewrites only those that were changed."""

import io
import posixpath
import re
import shutil
import zipfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, BinaryIO
from urllib.parse import unquote

from lxml import etree

from swarmdesk.formats import archive
from swarmdesk.formats.files import MB, FileError

TYPES = "[Content_Types].xml"
_NO_LINKS = b'<Relationships xmlns="http://schemas.openxmlformats.org/package/2006/relationships"/>'
_STRICT = re.compile(r"http://purl\.oclc\.org/ooxml/(\w+)/")


@dataclass(frozen=True)
class Link:
    """A part's relationship to another part, or to an address outside."""

    kind: str
    target: str
    is_external: bool


def parse(data: bytes) -> Any:
    """An XML tree, with no entity expanded and nothing fetched."""
    parser = etree.XMLParser(resolve_entities=False, huge_tree=True, remove_pis=False)
    return etree.fromstring(data, parser)


def name_of(element: Any) -> str:
    """A tag without its namespace, which differs between Strict files and the usual ones."""
    return element.tag.rpartition("}")[2] if isinstance(element.tag, str) else ""


def attribute(element: Any, name: str, default: str = "") -> str:
    """An attribute in any namespace. The element may be None."""
    for key, value in () if element is None else element.items():
        if key == name or key.endswith(f"}}{name}"):
            return str(value)
    return default


def link_id(element: Any) -> str:
    """The `r:id`, which some elements have beside a plain `id`."""
    return next((value for key, value in element.items() if key.endswith("relationships}id")), "")


def child(element: Any, *steps: str) -> Any:
    """The element at a path of names in any namespace, or None."""
    return None if element is None else element.find("/".join(f"{{*}}{step}" for step in steps))


def made(beside: Any, tag: str, /, **attributes: str) -> Any:
    """A new element in the namespace of `beside`."""
    return beside.makeelement(f"{{{etree.QName(beside).namespace}}}{tag}", attributes)


class Package:
    """An Office file whose size `archive.format_of` has checked."""

    def __init__(self, file: BinaryIO) -> None:
        self._zip = zipfile.ZipFile(file)
        self._members = {_key(member.filename): member for member in self._zip.infolist()}
        self._trees: dict[str, Any] = {}
        self._written: dict[str, bytes | None] = {}
        self.main = next(self.related("", "officeDocument"))

    def __contains__(self, name: str) -> bool:
        return _key(name) in self._members or name in self._trees or name in self._written

    def open(self, name: str) -> Any:
        return self._zip.open(self._members[_key(name)])

    def xml(self, name: str) -> Any:
        if name not in self._trees:
            with self.open(name) as part:
                self._trees[name] = parse(part.read())
        return self._trees[name]

    def links(self, name: str) -> dict[str, Link]:
        links = {}
        for each in self.xml(_links_of(name)) if _links_of(name) in self else ():
            target, is_external = each.get("Target", ""), each.get("TargetMode") == "External"
            if not is_external:
                joined = posixpath.join("/", posixpath.dirname(name), target.replace("\\", "/"))
                target = posixpath.normpath(joined).lstrip("/")
            links[each.get("Id")] = Link(
                each.get("Type", "").rpartition("/")[2], target, is_external
            )
        return links

    def related(self, name: str, kind: str) -> Iterator[str]:
        """The parts of a kind, such as `comments`, that a part refers to."""
        found = self.links(name).values()
        return (link.target for link in found if link.kind == kind and link.target in self)

    def related_xml(self, name: str, kind: str) -> Any:
        return next(map(self.xml, self.related(name, kind)), None)

    def changed(self, name: str) -> Any:
        """A part's tree, which will be saved as it then stands."""
        self._written[name] = b""
        return self.xml(name)

    def add(
        self, owner: str, kind: str, pattern: str, content_type: str, root: Any
    ) -> tuple[str, str]:
        """Add a part under the first free name, such as `sheet{}.xml`. Gives its name and link's id."""
        name = next(n for n in map(pattern.format, range(1, 10**6)) if n not in self)
        self._trees[name], self._written[name] = root, b""
        types = self.changed(TYPES)
        types.append(made(types, "Override", PartName=f"/{name}", ContentType=content_type))
        if _links_of(owner) not in self:
            self._trees[_links_of(owner)] = parse(_NO_LINKS)
        links, taken = self.changed(_links_of(owner)), self.links(owner)
        new_id = next(n for n in map("rId{}".format, range(1, 10**6)) if n not in taken)
        target = posixpath.relpath(name, posixpath.dirname(owner))
        links.append(
            made(
                links,
                "Relationship",
                Id=new_id,
                Type=f"{self.link_namespace}/{kind}",
                Target=target,
            )
        )
        return name, new_id

    def remove(self, owner: str, name: str) -> None:
        self._written[name] = None
        ids = {key for key, link in self.links(owner).items() if link.target == name}
        for root in (self.changed(TYPES), self.changed(_links_of(owner))):
            for each in list(root):
                if each.get("PartName") == f"/{name}" or each.get("Id") in ids:
                    root.remove(each)

    @property
    def link_namespace(self) -> str:
        if _STRICT.search(self.xml(self.main).tag):
            return "http://purl.oclc.org/ooxml/officeDocument/relationships"
        return "http://schemas.openxmlformats.org/officeDocument/2006/relationships"

    def saved(self) -> bytes:
        """The file, with every part that was not changed copied byte for byte."""
        if any(name.startswith("_xmlsignatures/") for name in self._members):
            raise FileError(
                "unsupported",
                "It is digitally signed, and any change would void the signature. Ask for an "
                "unsigned copy.",
            )
        waiting = {_key(name): name for name in self._written}
        buffer = io.BytesIO()
        with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as saved:
            for key, member in self._members.items():
                copy = zipfile.ZipInfo(member.filename, member.date_time)
                copy.compress_type = member.compress_type
                if key in waiting:
                    self._write(saved, copy, waiting.pop(key))
                else:
                    with self._zip.open(member) as source, saved.open(copy, "w") as target:
                        shutil.copyfileobj(source, target)
            for name in waiting.values():
                self._write(saved, name, name)
        return buffer.getvalue()

    def _write(self, saved: zipfile.ZipFile, member: zipfile.ZipInfo | str, name: str) -> None:
        if self._written[name] is not None:
            tree = self._trees[name].getroottree()
            data = etree.tostring(tree, encoding="UTF-8", xml_declaration=True, standalone=True)
            saved.writestr(member, data)


def for_editing(file: BinaryIO, kinds: Sequence[str]) -> Package:
    """The package, provided that it is of one of these kinds and within the limits."""
    if file.read(2) != b"PK" or archive.format_of(file) not in kinds:
        raise FileError(
            "unsupported",
            f"It is encrypted, damaged or not really a .{kinds[0]} file. Ask for a copy saved anew, "
            "without a password.",
        )
    with zipfile.ZipFile(file) as packed:
        size = sum(each.file_size for each in packed.infolist() if each.filename.endswith(".xml"))
    if size > archive.PARSED_MB * MB:
        raise FileError(
            "too_large",
            f"It holds over {archive.PARSED_MB} MB of XML, the most that can be edited. Use code.",
        )
    return Package(file)


def _key(name: str) -> str:
    return unquote(name).replace("\\", "/").lower()


def _links_of(name: str) -> str:
    folder, file = posixpath.split(name)
    return posixpath.join(folder, "_rels", f"{file}.rels")
