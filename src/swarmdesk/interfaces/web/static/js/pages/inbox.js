// All that waits for the user: approvals from every thread, and news from routines.

import { get, post } from "../api.js";
import { approvalCard } from "../approval.js";
import { h, reconcile } from "../dom.js";
import { plural, when } from "../format.js";
import { showMarkdown } from "../markdown.js";
import { badge, button, changed, empty, threadLink } from "../widgets.js";

export function inboxPage({ signal }) {
  const approvals = section("Waiting for your approval", h("div.stack"));
  const news = section("While you were away", h("div.list"));
  const none = empty("inbox", "Nothing waits for you", "Approvals from every thread gather here, with the results of your routines.");
  none.hidden = true;

  async function load() {
    const [waiting, notices] = await Promise.all([get("/approvals", signal), get("/notices", signal)]);
    approvals.show(waiting, (each) => approvalCard(each, { inInbox: true }), (each) => each.approval_id);
    news.show(grouped(notices), noticeRow, (group) => group.map((each) => each.id).join());
    none.hidden = waiting.length + grouped(notices).length > 0;
  }

  return { title: "Inbox", element: h("div.page", approvals.element, news.element, none), load, live: true };
}

function section(title, list) {
  const element = h("section", { hidden: true }, h("h2", title), list);
  const show = (items, render, keyOf) => {
    reconcile(list, items, render, keyOf);
    element.hidden = !items.length;
  };
  return { element, show };
}

/** Latest first, with a routine's notices of one kind together. Approvals stand for themselves. */
function grouped(notices) {
  const told = notices.filter((each) => each.kind !== "waiting").reverse();
  return [...Map.groupBy(told, (each) => `${each.routine ?? each.id} ${each.kind}`).values()];
}

function noticeRow(group) {
  const [{ kind, title, text, thread, created }] = group;
  const dismiss = () => post("/notices/seen", { ids: group.map((each) => each.id) }).then(changed);
  const body = h("div.prose");
  if (kind === "result") showMarkdown(body, text);
  else body.append(h("p.verbatim", text));
  return h(
    "article.notice",
    h(
      "header",
      badge(kind === "result" ? "done" : kind),
      h("h3", title),
      h("span.aside", when(created)),
      button({ icon: "close", label: `Dismiss: ${title}` }, dismiss),
    ),
    body,
    h("p.soft", thread && threadLink(thread, "Open the thread"), group.length > 1 && ` · and ${plural(group.length - 1, "earlier one")}`),
  );
}
