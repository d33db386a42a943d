"""Converting with LibreOffice. It is called in an isolated process, whose limits cover it too."""

import io
import subprocess
import tempfile
from pathlib import Path

from swarmdesk.formats import programs
from swarmdesk.formats.files import FileError
from swarmdesk.formats.isolation import SECONDS

# A stranger's file may run no macro, and may pull in no other file or address.
_SETTINGS = (
    ("Common/Security/Scripting", "DisableMacrosExecution", "true"),
    ("Common/Security/Scripting", "BlockUntrustedRefererLinks", "true"),
    ("Calc/Content/Update", "Link", "1"),
    ("Writer/Content/Update", "Link", "2"),
)


def converted(data: bytes, source: str, target: str) -> io.BytesIO:
    """A file of one format, such as `doc`, in another."""
    program = programs.find("soffice")
    if program is None:
        raise FileError(
            "unsupported",
            f"Its format needs LibreOffice. Install that, or ask for a copy saved as .{target}.",
        )
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        given = folder / f"file.{source}"
        given.write_bytes(data)
        # With the user's own profile, the job would be handed to a window that they have open.
        profile = f"-env:UserInstallation={_profile().as_uri()}"
        options = ["--headless", "--convert-to", target, "--outdir", str(folder / "made")]
        subprocess.run(
            [program, profile, *options, str(given)],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=SECONDS,
            check=False,
        )
        made = folder / "made" / f"file.{target}"
        if not made.exists():
            raise FileError(
                "damaged",
                "LibreOffice cannot open it: it is damaged or encrypted, or a part of LibreOffice "
                "is not installed. Ask for another copy.",
            )
        return io.BytesIO(made.read_bytes())


def _profile() -> Path:
    """In the isolated process's own temporary folder, so that later calls start faster."""
    profile = Path(tempfile.gettempdir(), "libreoffice")
    (profile / "user").mkdir(parents=True, exist_ok=True)
    items = ""
    for path, name, value in _SETTINGS:
        items += (
            f'<item oor:path="/org.openoffice.Office.{path}"><prop oor:name="{name}">'
            f"<value>{value}</value></prop></item>"
        )
    (profile / "user" / "registrymodifications.xcu").write_text(
        f'<oor:items xmlns:oor="http://openoffice.org/2001/registry">{items}</oor:items>'
    )
    return profile
