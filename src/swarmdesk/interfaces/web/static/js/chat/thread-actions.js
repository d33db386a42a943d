// Undoing, exporting and deleting a thread.

import { download, path, post, remove } from "../api.js";
import { h } from "../dom.js";
import { badge, button, dialog, toast } from "../widgets.js";

export function threadActions(thread) {
  const url = path`/threads/${thread}`;
  return [
    button({ text: "Undo", icon: "undo", kind: "quiet" }, () => offerUndo(url)),
    button({ icon: "download", label: "Export as JSON" }, () => download(`${url}/export`, `${thread}.json`)),
    button({ icon: "trash", label: "Delete thread" }, () => offerDeletion(url)),
  ];
}

async function offerUndo(url) {
  const plan = await post(`${url}/undo`, { dry_run: true });
  if (!plan.length) return toast("This thread has nothing to undo.");
  const possible = plan.some((item) => item.state === "planned");
  dialog({
    title: possible ? "Undo the last changes?" : "Nothing here can be taken back",
    body: steps(plan),
    action: possible && "Undo",
    submit: async () => dialog({ title: "What was undone", body: steps(await post(`${url}/undo`)) }),
  });
}

function steps(items) {
  return h("ul.facts", items.map((item) => h("li", badge(item.state), h("span", item.description))));
}

function offerDeletion(url) {
  dialog({
    title: "Delete this thread?",
    body: h("p", "Its messages and its log go for good, and what it changed can no longer be undone."),
    action: "Delete",
    kind: "danger",
    submit: async () => {
      await remove(url);
      location.hash = "#/";
    },
  });
}
