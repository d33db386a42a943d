"""Narrowing a search to the files that may match, with `rg` where it is installed.

It only rules files out. Our own code matches the lines of the rest, so the results are the same
with and without it.
"""

import os
import re
import shutil
import subprocess
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import product
from pathlib import Path

from swarmdesk.call import Call
from swarmdesk.formats import DOCUMENT_SUFFIXES, text
from swarmdesk.workspace import changes, paths
from swarmdesk.workspace.walk import Walk

_RG = [
    *("--no-config", "--null", "--hidden", "--glob=!.git"),
    *("--no-require-git", "--no-ignore-dot", "--no-ignore-global", "--no-ignore-exclude"),
    *("--no-ignore-parent", "--no-ignore-messages"),
]
_TOKEN = re.compile(r"\\.|\[\^?\]?(?:\\.|[^\]\\])*\]|.")
_MAY_MATCH_ACCENTS = re.compile(r"\.|\\[wWsSdD]|\[\^.*|\[.*(?:\\[wWsSdD]|[^\x00-\x7f]).*")
_LEGACY_CHARACTER = r"(?-u:[\x80-\xFF].{0,3})"
# To rg, a line ends only at \n.
_ANCHORS = {"^": r"(?:^|\r)", "$": r"(?:\r|$)"}
# What the two dialects of regular expression might read differently.
_NOT_PORTABLE = re.compile(
    r"\\[^dDwWsSbt.*+?()\[\]{}|^$\\]|\(\?(?!:)|&&|--|~~|\[[^\]]*\[|(?<!\\)\{(?!\d+,?\d*\})|[*+?}]\+"
)


@dataclass(frozen=True)
class Query:
    """What `Grep` looks for."""

    pattern: str
    regex: bool = False
    ignore_case: bool = False


def candidates(call: Call, walk: Walk, query: Query) -> Iterator[str]:
    """The files of the walk that may hold a match, in the walk's order."""
    names = [f"--iglob=*{suffix}" for suffix in DOCUMENT_SUFFIXES]
    with ThreadPoolExecutor(1) as pool:
        listing = ["--files", *_RG, *names, "."]
        documents = pool.submit(_listed_by_rg, call, listing, walk.root)
        texts = _matching_by_rg(call, walk.root, query)
    if texts is not None and (listed := documents.result()) is not None:
        return filter(walk.includes, sorted({*texts, *listed}, key=lambda path: path.split(os.sep)))
    return (entry.path for entry in walk.entries() if entry.is_file(follow_symlinks=False))


def _matching_by_rg(call: Call, root: str, query: Query) -> list[str] | None:
    pattern = query.pattern
    if not query.regex:
        pattern = re.sub(r"[.*+?()\[\]{}|^$\\]", r"\\\g<0>", pattern)
    elif _NOT_PORTABLE.search(pattern):
        return None
    tokens = _TOKEN.findall(pattern)
    if any(_MAY_MATCH_ACCENTS.fullmatch(token) or not token.isascii() for token in tokens):
        tokens = [token for token in tokens if token != r"\b"]  # No legacy letter is a word to rg.
    options = [*_RG, "--files-with-matches"]
    if query.ignore_case:
        options.append("--ignore-case")
    return _listed_by_rg(call, [*options, f"--regexp={''.join(map(_widened, tokens))}", "."], root)


def _widened(token: str) -> str:
    """A piece of a pattern, made to match in files that are not UTF-8 or end lines with \\r too."""
    if _MAY_MATCH_ACCENTS.fullmatch(token):
        return f"(?:{token}|{_LEGACY_CHARACTER})"
    if token.isascii():
        return _ANCHORS.get(token, token)
    spellings = set()
    for char, codec in product((token, token.lower(), token.upper()), text.LEGACY_CODECS):
        spellings.add("".join(f"\\x{byte:02X}" for byte in char.encode(codec, "ignore")))
    as_bytes = [f"(?-u:{each})" for each in sorted(spellings) if each]
    return f"(?:{'|'.join([token, *as_bytes])})"


def _listed_by_rg(call: Call, arguments: Sequence[str], root: str) -> list[str] | None:
    """The files that rg lists. None if it is missing, or had any trouble."""
    program = shutil.which("rg")
    if not program or paths.is_inside(call.settings, Path(program).resolve()):
        return None  # One in the workspace may have been put there by an agent.
    environment = {name: os.environ[name] for name in ("SYSTEMROOT",) if name in os.environ}
    try:
        process = subprocess.Popen(
            [os.path.abspath(program), *arguments],
            cwd=root,
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
        )
    except (OSError, ValueError):
        return None
    with process:
        try:
            output, complaints = _wait(call, process)
        finally:
            process.kill()
    if process.returncode not in (0, 1) or complaints:
        return None
    prefix, names = os.path.join(root, ""), os.fsdecode(output).split("\0")
    return [prefix + name.removeprefix(f".{os.sep}") for name in names if name]


def _wait(call: Call, process: subprocess.Popen[bytes]) -> tuple[bytes, bytes]:
    while True:
        try:
            return process.communicate(timeout=0.2)
        except subprocess.TimeoutExpired:
            changes.check_not_stopped(call)
