"""What `swarmdesk doctor` looks at. Each module lists its checks in `CHECKS`."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Finding:
    check: str
    state: Literal["ok", "note", "problem"]
    text: str
