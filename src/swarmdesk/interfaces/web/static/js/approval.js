// A waiting approval, shown as the thing itself: a mail, an invitation, a diff, a command.

import { path, post } from "./api.js";
import { argumentEditor } from "./argument-editor.js";
import { fill, h } from "./dom.js";
import { label, when } from "./format.js";
import { icon } from "./icons.js";
import { attempt, button, changed, definitions, dialog, field, threadLink } from "./widgets.js";

const ICONS = { mail: "mail", message: "message", event: "calendar", command: "command", diff: "file", routine: "clock" };
// Arguments that the model may have left out, and the user may want to add.
const OPTIONAL = { SendEmail: { to: [], cc: [], bcc: [], subject: "" } };
const DRAFT = "This is a saved draft. Change it in your mail app, and you are asked again. Or deny it, and say what to change.";

export function approvalCard(approval, { inInbox = false } = {}) {
  const { kind, title } = approval.preview;
  // The kind alone does not say what happens: moving mail to the trash is shown as mail too.
  const verb = /^(Send|Forward|Post|Run)\b/.exec(title)?.[1] ?? "Approve";
  const isDraft = kind === "mail" && "draft_id" in approval.arguments && !("body" in approval.arguments);
  const body = h("div.body");
  const footer = h("footer");
  const card = h(
    "section.approval",
    { "aria-label": `Approval: ${approval.name}`, "data-kind": kind, tabindex: -1 },
    h(
      "header",
      icon(ICONS[kind] ?? "tools"),
      h("h2", title && title !== approval.name ? title : "Allow this call?"),
      h("span.origin", label(approval.agent), " · ", h("code", approval.name)),
    ),
    body,
    h("p.reason", approval.reason),
    inInbox && h("p.reason", threadLink(approval.thread, approval.thread_title), ` · ${when(approval.created)}`),
    footer,
  );

  async function decide(decision, options) {
    card.inert = true;
    try {
      await post(path`/approvals/${approval.approval_id}/${decision}`, options);
    } catch (error) {
      card.inert = false;
      card.focus();
      throw error;
    } finally {
      changed();
    }
    // Not the next card's button: a second press of Enter must not approve what was never read.
    (document.querySelector(".composer textarea") ?? document.querySelector("h1")).focus();
  }

  function review() {
    const always = () => decide("approve", { always: true });
    const onlyReads = () => decide("approve", { effect: "read" });
    fill(body, preview(approval.preview));
    fill(
      footer,
      button({ text: verb, kind: "primary" }, () => decide("approve")),
      Object.keys(approval.arguments).length > 0 && button({ text: "Edit" }, edit),
      button({ text: "Deny" }, deny),
      approval.undeclared && button({ text: "It only reads: stop asking", kind: "quiet" }, onlyReads),
      approval.rule && h("span.always", button({ text: "Always allow", kind: "quiet" }, always), h("code", approval.rule)),
    );
  }

  function back() {
    review();
    card.focus();
  }

  function edit() {
    if (isDraft) return dialog({ title: "Editing a draft", body: h("p", DRAFT) });
    const editor = argumentEditor(approval.arguments, OPTIONAL[approval.name]);
    const submit = () => decide("approve", { arguments: editor.read() });
    fill(body, editor.element);
    fill(footer, button({ text: `${verb} as edited`, kind: "primary" }, submit), button({ text: "Cancel" }, back));
    editor.focus();
  }

  function deny() {
    const submit = () => decide("deny", { reason: reason.value.trim() || null });
    const reason = h("input", { onkeydown: (event) => event.key === "Enter" && !event.isComposing && attempt(submit) });
    fill(
      footer,
      field("What should it do instead? (optional)", reason),
      button({ text: "Deny", kind: "danger" }, submit),
      button({ text: "Cancel" }, back),
    );
    reason.focus();
  }

  review();
  return card;
}

function preview({ kind, fields, body, warnings }) {
  const rows = Object.entries(fields).map(([key, value]) => [label(key), value]);
  return [
    rows.length > 0 && definitions(rows),
    body && h("pre.text", kind === "diff" ? body.split("\n").map(diffLine) : body),
    warnings.map((warning) => h("p.warning", icon("alert"), warning)),
  ];
}

function diffLine(line) {
  const kind = { "+": "added", "-": "removed", "@": "place" }[line[0]] ?? "same";
  return h(`span.line.${kind}`, `${line}\n`);
}
