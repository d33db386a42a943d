// One line for a tool call. It opens to the arguments and the result.

import { fill, h } from "../dom.js";
import { duration, label, plural } from "../format.js";
import { icon } from "../icons.js";
import { sentence } from "../widgets.js";

const ICONS = { started: "spinner", waiting: "clock", done: "check", failed: "close", denied: "denied" };
const NOTES = { waiting: "needs approval", failed: "failed", denied: "denied", unknown: "outcome unknown" };
const TELLING = ["subject", "query", "title", "file_path", "url", "command", "message", "pattern"];

export class CallLine {
  nested = h("div.nested");
  #mark = h("span.mark");
  #aside = h("span.aside");
  #progress = h("p.note");
  #detail = h("div.detail");
  #result = null;

  constructor({ agent, name, arguments: given }) {
    this.agent = agent;
    this.given = given;
    this.file = typeof given.file_path === "string" && !name.startsWith("Delete") ? given.file_path : null;
    const summary = h("summary", this.#mark, h("span.name", titleOf(name, given)), h("span.gist", gistOf(given)), this.#aside);
    this.details = h("details", { ontoggle: () => this.#showDetail() }, summary, this.#detail);
    this.element = h("div.call", this.details, this.nested, this.#progress);
    this.mark("started");
  }

  get finished() {
    return this.#result !== null;
  }

  mark(outcome, seconds) {
    this.element.dataset.outcome = outcome;
    fill(this.#mark, icon(ICONS[outcome] ?? "alert"));
    fill(this.#aside, NOTES[outcome] ?? (seconds === undefined ? "" : duration(seconds)));
  }

  progress(text) {
    fill(this.#progress, sentence(text));
  }

  finish({ outcome, seconds, content }) {
    this.#result = content;
    this.mark(outcome, seconds);
    this.progress("");
    this.#showDetail();
  }

  #showDetail() {
    if (!this.details.open) return;
    const part = (name, text) => [h("h3", name), h("pre", { tabindex: 0 }, text)];
    fill(
      this.#detail,
      part("Arguments", JSON.stringify(this.given, null, 2)),
      this.finished && part("Result", this.#result),
    );
  }
}

function titleOf(name, given) {
  if (name.startsWith("send_message") && typeof given.recipient_agent === "string") {
    return `Ask ${label(given.recipient_agent).toLowerCase()}`;
  }
  return name.startsWith("transfer_to_") ? `Hand over to ${label(name.slice(12)).toLowerCase()}` : name;
}

function gistOf(given) {
  if (Array.isArray(given.todos)) return plural(given.todos.length, "task");
  const telling = TELLING.map((name) => given[name]).find((value) => value && typeof value === "string");
  return (telling ?? textsIn(given).slice(0, 2).join(" · ")).slice(0, 200);
}

function textsIn(value) {
  if (typeof value === "string") return value ? [value] : [];
  return value && typeof value === "object" ? Object.values(value).flatMap(textsIn) : [];
}
