"""The office's mailbox. Each action's function is named for its slug."""

import base64
import re
import time
from collections.abc import Sequence
from datetime import UTC, datetime
from email.utils import getaddresses
from typing import Any

from swarmdesk.testing.composio import ActionError, Json

ME = "robin@larkspur.example"
_SYSTEM_LABELS = ("INBOX", "UNREAD", "STARRED", "IMPORTANT", "SENT", "DRAFT", "SPAM", "TRASH")
_TERM = re.compile(r'(-?)(?:(\w+):)?(?:"([^"]*)"|([^\s(){}]+))')


def new_number(state: Json) -> int:
    """A number that no other id in the office has."""
    state["counter"] = number = int(state.get("counter", 0)) + 1
    return number


def page_of(items: Sequence[Any], token: str | None, size: int) -> tuple[list[Any], str | None]:
    """One page, and the token of the next if there is one."""
    start = int(token or 0)
    end = start + size
    return list(items[start:end]), str(end) if end < len(items) else None


def add(state: Json, **fields: Any) -> Json:
    """Put a message in the mailbox. What is not given is blank."""
    message_id = f"19f0{new_number(state):012x}"
    blank = {"sender": ME, "to": ME, "cc": "", "bcc": "", "reply_to": "", "subject": "", "body": ""}
    message = {"id": message_id, "thread": message_id, "time": time.time(), "html": False}
    message |= {**blank, "files": {}, "draft": None, **fields}
    state["mail"].append(message)
    return message


def with_uploads(arguments: Json, files: dict[str, bytes]) -> Json:
    """The arguments, with what was uploaded for `attachment` under `files`."""
    given = arguments.get("attachment") or []
    listed = given if isinstance(given, list) else [given]
    attached = {each["name"]: base64.b64encode(files[each["s3key"]]).decode() for each in listed}
    return {**arguments, "files": attached}


def with_download(reply: Json, files: dict[str, bytes], origin: str) -> Json:
    """The reply, with a link in place of an attachment's bytes."""
    if "file" in reply:
        key = f"download-{len(files)}"
        files[key] = base64.b64decode(reply["file"].pop("data"))
        reply["file"]["s3url"] = f"{origin}/files/{key}"
    return reply


def get_profile(state: Json, _given: Json) -> Json:
    return {"emailAddress": ME, "messagesTotal": len(state["mail"])}


def fetch_emails(state: Json, given: Json) -> Json:
    hidden = set() if given.get("include_spam_trash") else {"SPAM", "TRASH"}
    found = []
    for message in sorted(state["mail"], key=lambda each: -each["time"]):
        if hidden.isdisjoint(message["labels"]) and _matches(
            state, message, given.get("query", "")
        ):
            found.append(message)
    found = [each for each in found if set(given.get("label_ids", ())) <= set(each["labels"])]
    page, token = page_of(found, given.get("page_token"), min(given.get("max_results", 1), 500))
    shown = [_shown(each, given.get("include_payload", True)) for each in page]
    if given.get("ids_only"):
        shown = [{"messageId": each["id"], "threadId": each["thread"]} for each in page]
    return {"messages": shown, "nextPageToken": token, "resultSizeEstimate": len(found)}


def fetch_message_by_message_id(state: Json, given: Json) -> Json:
    return _shown(_message(state, given["message_id"]))


def fetch_message_by_thread_id(state: Json, given: Json) -> Json:
    return {"messages": [_shown(each) for each in _thread(state, given["thread_id"])]}


def get_attachment(state: Json, given: Json) -> Json:
    files = list(_message(state, given["message_id"])["files"].values())
    data = files[int(given["attachment_id"].removeprefix("ANG"))]
    return {"file": {"name": given["file_name"], "mimetype": "text/plain", "data": data}}


def get_draft(state: Json, given: Json) -> Json:
    return {"id": given["draft_id"], "message": _shown(_draft(state, given["draft_id"]))}


def list_drafts(state: Json, given: Json) -> Json:
    drafts = [{"id": m["draft"], "message": _shown(m)} for m in state["mail"] if m["draft"]]
    page, token = page_of(drafts, given.get("page_token"), given.get("max_results", 1))
    return {"drafts": page, "next_page_token": token}


def list_labels(state: Json, _given: Json) -> Json:
    system = [{"id": name, "name": name, "type": "system"} for name in _SYSTEM_LABELS]
    own = [{"id": key, "name": name, "type": "user"} for key, name in state["labels"].items()]
    return {"labels": system + own}


def search_people(state: Json, given: Json) -> Json:
    people = []
    for name, address in state["contacts"].items():
        if given["query"].lower() in f"{name} {address}".lower():
            people.append(
                {"names": [{"displayName": name}], "emailAddresses": [{"value": address}]}
            )
    return {"response_data": {"results": [{"person": person} for person in people]}}


def send_email(state: Json, given: Json) -> Json:
    return _receipt(_compose(state, given, "SENT"))


def reply_to_thread(state: Json, given: Json) -> Json:
    return _receipt(_compose(state, {**given, "body": given.get("message_body", "")}, "SENT"))


def forward_message(state: Json, given: Json) -> Json:
    original = _message(state, given["message_id"])
    body = f"{given.get('additional_text', '')}\n\n--- Forwarded message ---\n{original['body']}"
    letter = {"to": ", ".join(given["recipients"]), "subject": f"Fwd: {original['subject']}"}
    return _receipt(add(state, **letter, body=body, files=original["files"], labels=["SENT"]))


def create_email_draft(state: Json, given: Json) -> Json:
    message = _compose(state, given, "DRAFT")
    message["draft"] = f"r{7000 + new_number(state)}"
    return {"response_data": {"id": message["draft"], "message": _receipt(message)}}


def update_draft(state: Json, given: Json) -> Json:
    old = _draft(state, given["draft_id"])
    message = _compose(state, given, "DRAFT")  # Gmail gives an edited draft's message a new id.
    state["mail"].remove(old)
    message["draft"] = old["draft"]
    return {"response_data": {"id": message["draft"], "message": _receipt(message)}}


def send_draft(state: Json, given: Json) -> Json:
    message = _draft(state, given["draft_id"])
    message.update(draft=None, labels=["SENT"], time=time.time())
    return _receipt(message)


def delete_draft(state: Json, given: Json) -> Json:
    state["mail"].remove(_draft(state, given["draft_id"]))
    return {"success": True}


def create_label(state: Json, given: Json) -> Json:
    if given["label_name"] in state["labels"].values():
        raise ActionError("Label name exists or conflicts")
    label = f"Label_{new_number(state)}"
    state["labels"][label] = given["label_name"]
    return {"response_data": {"id": label, "name": given["label_name"]}}


def delete_label(state: Json, given: Json) -> Json:
    del state["labels"][given["label_id"]]
    for message in state["mail"]:
        _relabel(message, [], [given["label_id"]])
    return {}


def batch_modify_messages(state: Json, given: Json) -> Json:
    added, removed = given.get("addLabelIds", []), given.get("removeLabelIds", [])
    for label in (*added, *removed):
        if label in ("SENT", "DRAFT") or label not in (*_SYSTEM_LABELS, *state["labels"]):
            raise ActionError(f"Invalid label: {label}")
    for message in [_message(state, each) for each in given["messageIds"]]:
        _relabel(message, added, removed)
    return {"success": True}


def move_to_trash(state: Json, given: Json) -> Json:
    return _relabel(_message(state, given["message_id"]), ["TRASH"], ["INBOX"])


def untrash_message(state: Json, given: Json) -> Json:
    return _relabel(_message(state, given["message_id"]), [], ["TRASH"])


def _relabel(message: Json, added: Sequence[str], removed: Sequence[str]) -> Json:
    labels = dict.fromkeys([*message["labels"], *added])
    message["labels"] = [label for label in labels if label not in removed]
    return _receipt(message)


def _compose(state: Json, given: Json, label: str) -> Json:
    to = [given.get("recipient_email", ""), *given.get("extra_recipients", ())]
    lines = {"to": to, "cc": given.get("cc", ()), "bcc": given.get("bcc", ())}
    fields: Json = {name: ", ".join(filter(None, line)) for name, line in lines.items()}
    if not any(fields.values()):
        raise ActionError("At least one recipient is required")
    fields |= {"subject": given.get("subject", ""), "body": given.get("body", "")}
    if "thread_id" in given and not fields["subject"]:
        subject = _thread(state, given["thread_id"])[0]["subject"].removeprefix("Re: ")
        fields |= {"thread": given["thread_id"], "subject": f"Re: {subject}"}
    return add(
        state, **fields, html=given.get("is_html", False), files=given["files"], labels=[label]
    )


def _find(state: Json, field: str, value: str) -> list[Json]:
    if not (found := [each for each in state["mail"] if each[field] == value]):
        raise ActionError("Requested entity was not found.")
    return found


def _message(state: Json, message_id: str) -> Json:
    return _find(state, "id", message_id)[0]


def _draft(state: Json, draft_id: str) -> Json:
    return _find(state, "draft", draft_id)[0]


def _thread(state: Json, thread_id: str) -> list[Json]:
    return _find(state, "thread", thread_id)


def _receipt(message: Json) -> Json:
    return {"id": message["id"], "threadId": message["thread"], "labelIds": message["labels"]}


def _shown(message: Json, with_payload: bool = True) -> Json:
    names = {"From": "sender", "To": "to", "Cc": "cc", "Bcc": "bcc", "Reply-To": "reply_to"}
    headers = [{"name": name, "value": message[key]} for name, key in names.items() if message[key]]
    others = {"Subject": message["subject"], **message.get("headers", {})}
    payload = {
        "mimeType": "text/html" if message["html"] else "text/plain",
        "headers": [*headers, *({"name": name, "value": value} for name, value in others.items())],
        "body": {"data": base64.urlsafe_b64encode(message["body"].encode()).decode()},
    }
    words = re.sub(r"<[^>]*>", " ", message["body"]) if message["html"] else message["body"]
    return {
        "messageId": message["id"],
        "threadId": message["thread"],
        **{name: message[name] for name in ("sender", "to", "subject")},
        "messageTimestamp": f"{datetime.fromtimestamp(message['time'], UTC):%Y-%m-%dT%H:%M:%SZ}",
        "labelIds": message["labels"],
        "preview": {"subject": message["subject"], "body": " ".join(words.split())[:200]},
        "messageText": message["body"],
        "attachmentList": [
            {"attachmentId": f"ANG{number}", "filename": name}
            for number, name in enumerate(message["files"])
        ],
        "payload": payload if with_payload else None,
    }


def _matches(state: Json, message: Json, query: str) -> bool:
    """As in Gmail, OR binds tighter than a space."""
    groups: list[list[bool]] = []
    joins = False
    for found in re.finditer(rf"\(([^()]*)\)|{_TERM.pattern}", query):
        inner, negated, operator, quoted, bare = found.groups("")
        if bare == "OR" and not operator:
            joins = bool(groups)
            continue
        if inner:
            holds = _matches(state, message, inner)
        else:
            holds = _holds(state, message, operator.lower(), (quoted or bare).lower()) != bool(
                negated
            )
        groups.append([*groups.pop(), holds] if joins else [holds])
        joins = False
    return all(map(any, groups))


def _holds(state: Json, message: Json, operator: str, value: str) -> bool:
    labels = {
        state["labels"].get(each, each).lower().replace(" ", "-") for each in message["labels"]
    }
    match operator:
        case "is" | "in" | "label":
            if value in ("anywhere", "read"):
                return value == "anywhere" or "unread" not in labels
            return {"drafts": "draft"}.get(value, value.replace(" ", "-")) in labels
        case "has":
            return bool(message["files"])
        case "from" | "to" | "cc" | "bcc":
            line = message["sender" if operator == "from" else operator].lower()
            return ME in dict(getaddresses([line])).values() if value == "me" else value in line
        case "subject":
            return value in message["subject"].lower()
        case "after" | "before" | "newer_than" | "older_than":
            return bool(message["time"] >= _instant(value)) == (operator in ("after", "newer_than"))
    return value in " ".join(message[key] for key in ("sender", "to", "subject", "body")).lower()


def _instant(value: str) -> float:
    if value.isdigit():
        return float(value)
    if hours := {"h": 1, "d": 24, "m": 24 * 30, "y": 24 * 365}.get(value[-1]):
        return time.time() - int(value[:-1]) * hours * 3600
    year, month, day = map(int, re.split("[/-]", value))
    return datetime(year, month, day, tzinfo=UTC).timestamp()
