"""A whole thread as plain data, for `swarmdesk export` and the API."""

from dataclasses import asdict
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from swarmdesk.runtime.desk import Desk


def whole_thread(desk: "Desk", thread: str) -> dict[str, Any]:
    """Not yet masked."""
    store = desk.store
    return {
        "v": 1,
        "thread": asdict(store.thread(thread)),
        "runs": [asdict(run) for run in store.runs(thread)],
        "steps": [asdict(step) for step in store.steps(thread)],
        "calls": [asdict(call) for call in desk.log(thread)],
    }
