// The workspace: what the agents wrote, and what you give them.

import { downloadFile, get, path, upload } from "../api.js";
import { fill, h } from "../dom.js";
import { fileInput } from "../file-input.js";
import { size, when } from "../format.js";
import { icon } from "../icons.js";
import { attempt, button, changed, empty, toast } from "../widgets.js";

export function filesPage({ argument: folder, signal }) {
  const listing = h("div.stack");
  const picker = fileInput(save, signal);

  function save(files) {
    for (const file of files) {
      attempt(async () => {
        toast(`Saved ${(await upload(`${folder || "."}/${file.name}`, file)).path}.`);
        changed();
      });
    }
  }

  async function load(loading) {
    const { entries, left_out } = await get(path`/files?path=${folder}`, loading);
    const none = empty("folder", "Nothing here yet", "Files that the agents write appear here. Drop one on this page to give it to them.");
    fill(listing, entries.length ? h("div.list", entries.map(row)) : none, left_out > 0 && h("p.soft", `${left_out} more are not shown.`));
  }

  const element = h("div.page", crumbs(folder), listing);
  const actions = [picker, button({ text: "Upload", icon: "upload" }, () => picker.click())];
  return { title: "Files", element, actions, load };
}

function crumbs(folder) {
  const parts = folder ? folder.split("/") : [];
  const crumb = (name, depth) => h("a", { href: path`#/files/${parts.slice(0, depth).join("/")}` }, name);
  return h("nav.crumbs", { "aria-label": "Folder" }, ["Workspace", ...parts].map(crumb));
}

function row(entry) {
  if (entry.is_folder) return h("a.row", { href: path`#/files/${entry.path}` }, icon("folder"), h("b.what", entry.name));
  return h(
    "div.row",
    icon("file"),
    h("span.what", entry.name),
    h("span.aside", `${size(entry.size)} · ${when(entry.modified)}`),
    button({ icon: "download", label: `Download ${entry.name}` }, () => downloadFile(entry.path)),
  );
}
