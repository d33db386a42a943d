"""A task's practice office and workspace: setting them up, and telling what has changed."""

import copy
from datetime import datetime, timedelta
from email.utils import getaddresses
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo

from swarmdesk.evaluation.tasks import GivenEvent, Setup
from swarmdesk.testing import Office

Change = dict[str, Any]
"""Has the fields by which `tasks.Expectation` describes its kind."""


class World:
    """The state at the start is remembered, and the changes are told from it."""

    def __init__(self, office: Office, workspace: Path, zone: ZoneInfo, setup: Setup) -> None:
        self._office = office
        self._workspace = workspace
        self._zone = zone
        self._furnish(setup)
        self._before = self._state()

    def changes(self) -> dict[str, list[Change]]:
        """By kind, under the names of `tasks.Expectation`."""
        before, after = self._before, self._state()
        new_posts = [post for post in after["posts"] if post not in before["posts"]]
        lost_posts = [post for post in before["posts"] if post not in after["posts"]]
        return {
            **self._mail_changes(before, after),
            **self._event_changes(before, after),
            **_file_changes(before["files"], after["files"]),
            "posts": [_post(each, after) for each in new_posts],
            "deleted_posts": [_post(each, before) for each in lost_posts],
            "issues": [{"title": e["title"]} for e in after["issues"] if e not in before["issues"]],
        }

    def _furnish(self, setup: Setup) -> None:
        with self._office.edit() as state:
            if setup.empty:
                state.update(mail=[], events=[], contacts={}, busy={})
            state["contacts"].update(setup.contacts)
            state["events"] += [self._stored(n, event) for n, event in enumerate(setup.events)]
        for mail in setup.mail:
            more: dict[str, Any] = {"labels": list(mail.labels)} | (
                {"to": mail.to} if mail.to else {}
            )
            if mail.time:
                more["time"] = mail.time.replace(tzinfo=self._zone).timestamp()
            self._office.receive(mail.sender, mail.subject, mail.body, **more)
        self._workspace.mkdir()
        for name, text in setup.files.items():
            file = self._workspace / name
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text(text, encoding="utf-8")

    def _stored(self, number: int, event: GivenEvent) -> dict[str, Any]:
        start = event.start.replace(tzinfo=self._zone)
        end = start + timedelta(minutes=event.minutes)
        return {
            "id": f"given{number:04d}",
            "status": "confirmed",
            "summary": event.title,
            "start": {"dateTime": start.isoformat(), "timeZone": self._zone.key},
            "end": {"dateTime": end.isoformat(), "timeZone": self._zone.key},
            "organizer": {"email": self._office.address, "self": True},
            "attendees": [
                {"email": each, "responseStatus": "accepted"} for each in event.attendees
            ],
        }

    def _state(self) -> dict[str, Any]:
        with self._office.edit() as state:
            state = copy.deepcopy(state)
        files = {}
        for path in self._workspace.rglob("*"):
            if path.is_file() and not path.is_symlink():
                files[path.relative_to(self._workspace).as_posix()] = path.read_bytes()
        return {**state, "files": files}

    def _mail_changes(self, before: Change, after: Change) -> dict[str, list[Change]]:
        changes: dict[str, list[Change]] = {"sent": [], "drafts": [], "relabelled": []}
        earlier = {mail["id"]: _labels(mail, before) for mail in before["mail"]}
        now = {mail["id"]: mail for mail in after["mail"]}
        gone = [{**mail, "labels": ["TRASH"]} for mail in before["mail"] if mail["id"] not in now]
        for mail in (*now.values(), *gone):
            was, labels = earlier.get(mail["id"], set()), _labels(mail, after)
            if fresh := {"SENT", "DRAFT"} & (labels - was):
                letter = {name: _addresses(mail[name]) for name in ("to", "cc", "bcc")}
                texts = {"subject": mail["subject"], "body": mail["body"]}
                kind = "sent" if "SENT" in fresh else "drafts"
                changes[kind].append({**letter, **texts, "attachments": " ".join(mail["files"])})
            elif labels != was:
                time = datetime.fromtimestamp(mail["time"], self._zone).replace(tzinfo=None)
                moved = {"added": sorted(labels - was), "removed": sorted(was - labels)}
                changes["relabelled"].append({"subject": mail["subject"], "time": time, **moved})
        return changes

    def _event_changes(self, before: Change, after: Change) -> dict[str, list[Change]]:
        changes: dict[str, list[Change]] = {"created": [], "changed": [], "cancelled": []}
        earlier = {event["id"]: event for event in before["events"]}
        for event in after["events"]:
            was = earlier.pop(event["id"], None)
            if event == was:
                continue
            if event["status"] == "cancelled":
                changes["cancelled"].append(self._event(event))
            else:
                is_new = was is None and "recurringEventId" not in event
                changes["created" if is_new else "changed"].append(self._event(event))
        changes["cancelled"] += map(self._event, earlier.values())
        return changes

    def _event(self, event: Change) -> Change:
        def local(moment: Change) -> datetime:
            given = datetime.fromisoformat(moment.get("dateTime") or moment["date"])
            return given.astimezone(self._zone).replace(tzinfo=None) if given.tzinfo else given

        responses = {
            g["email"].lower(): g.get("responseStatus") for g in event.get("attendees", ())
        }
        return {
            "title": event["summary"],
            "start": local(event["start"]),
            "minutes": (local(event["end"]) - local(event["start"])) // timedelta(minutes=1),
            "response": responses.pop(self._office.address, None),
            "attendees": sorted(responses),
            "location": event.get("location", ""),
        }


def _labels(mail: Change, state: Change) -> set[str]:
    return {state["labels"].get(label, label) for label in mail["labels"]}


def _addresses(line: str) -> list[str]:
    return sorted(address.lower() for _, address in getaddresses([line]) if address)


def _post(post: Change, state: Change) -> Change:
    [channel] = [each for each in state["channels"] if each["id"] == post["channel"]]
    handles = {user["id"]: user["name"] for user in state["users"]}
    name = channel.get("name") or handles[channel["user"]]
    return {"channel": name, "text": post["text"], "in_thread": "thread_ts" in post}


def _file_changes(before: dict[str, bytes], after: dict[str, bytes]) -> dict[str, list[Change]]:
    written = []
    for path, data in after.items():
        if before.get(path) != data:
            text = data.decode("utf-8", "replace")
            written.append({"path": path, "text": text, "is_new": path not in before})
    deleted = [{"path": path, "text": ""} for path in before if path not in after]
    return {"files": written, "deleted": deleted}
