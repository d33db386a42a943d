"""Finding git repositories, and taking out of them what would run later, outside the sandbox."""

import os
import re
import stat
from collections.abc import Iterator
from pathlib import Path

from swarmdesk.sandbox.walk import entries, is_listable, set_aside
from swarmdesk.workspace.git_settings import LONGEST_READ, is_git_folder, read_small

OWN_PLACES = ("config", "config.worktree", "hooks")
"""The settings and hooks in a repository's own folder."""
_SECTION = re.compile(r'\s*\[(\w+)(?: "[^"\\]*")?\]\s*')
_SETTING = re.compile(r"\s*([\w-]+)\s*=\s*([^\\]*)")
# All that `git init`, `clone` and `submodule` write, and who the user is.
_HARMLESS_TEXT = """core.repositoryformatversion core.filemode core.bare core.logallrefupdates
    core.ignorecase core.precomposeunicode core.symlinks core.autocrlf core.worktree
    core.sparsecheckout extensions.objectformat extensions.refstorage init.defaultbranch
    remote.url remote.fetch remote.tagopt remote.promisor remote.partialclonefilter branch.remote
    branch.merge submodule.url submodule.active user.name user.email commit.gpgsign pull.rebase"""
_HARMLESS = frozenset(_HARMLESS_TEXT.split())


def repository_at(entry: os.DirEntry[str]) -> Path | None:
    """The `.git` that the entry is, or the bare repository whose `HEAD` it is."""
    name = entry.name.lower()
    if name == ".git":
        return Path(entry.path)
    if name == "head" and is_git_folder(folder := Path(entry.path).parent):
        # That of a bare repository's worktree holds no settings, and comes and goes.
        is_worktree = folder.parent.name == "worktrees" and is_git_folder(folder.parent.parent)
        return None if is_worktree and not (folder / "objects").exists() else folder
    return None


def git_folders(top: Path) -> Iterator[Path]:
    """A repository's own folder, and those of its submodules."""
    if not is_listable(top):
        try:  # A program may have closed it.
            top.chmod(top.stat().st_mode | stat.S_IRWXU)
        except OSError:  # It is someone else's, and so closed to programs too.
            return
    yield top
    waiting = [top / "modules"]
    while waiting:
        folder = waiting.pop()
        if folder.is_symlink():
            continue
        if os.path.lexists(folder / "HEAD"):
            yield from git_folders(folder)
        else:
            waiting += [Path(each.path) for each in entries(folder) if each.is_dir()]


def pointers(folder: Path) -> Iterator[Path]:
    """Files that send git elsewhere for its settings. They come and go with worktrees."""
    for each in (folder, *(Path(entry.path) for entry in entries(folder / "worktrees"))):
        for name in ("commondir", "config.worktree"):
            if os.path.lexists(each / name):
                yield each / name


def is_harmless_pointer(file: Path, checked: set[Path]) -> bool:
    """Whether it only leads into one of the git folders that are `checked`."""
    if file.is_symlink() or file.name == "config.worktree":
        return False
    if file.name == ".git" and not file.stat().st_size:  # uv so marks its cache, to keep git out.
        return True
    text = read_small(file).removeprefix("gitdir: ").rstrip("\n")
    target = Path(os.path.realpath(file.parent / text.replace("\0", "")))
    is_worktree = target.parent.name == "worktrees" and (target / "commondir").is_file()
    return target in checked or (is_worktree and target.parent.parent in checked)


def disarm_hooks(hooks: Path) -> Iterator[Path]:
    """Set aside each hook, and yield its new name."""
    if hooks.is_symlink() or (hooks.exists() and not os.access(hooks, os.R_OK)):
        yield set_aside(hooks)
    for hook in entries(hooks):
        if not hook.name.endswith((".sample", ".blocked")):
            yield set_aside(Path(hook.path))


def disarm_config(config: Path) -> Iterator[Path]:
    """Leave only the settings that are known to run nothing."""
    if not os.path.lexists(config):
        return
    lines, kept, section = read_small(config).split("\n"), [], ""
    for line in lines:
        header, setting = _SECTION.fullmatch(line), _SETTING.fullmatch(line)
        section = header[1] if header else section
        known = setting and f"{section}.{setting[1]}".lower() in _HARMLESS
        if header or not line.strip() or (known and "::" not in line):
            kept.append(line)
    if kept != lines or config.is_symlink() or config.stat().st_size > LONGEST_READ:
        aside = set_aside(config)
        with config.open("x", encoding="utf-8", errors="surrogateescape") as file:
            file.write("\n".join(kept))
        yield aside
