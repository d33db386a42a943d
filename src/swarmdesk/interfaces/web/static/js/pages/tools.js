// The tool catalogue, with what failed to load at the top.

import { get } from "../api.js";
import { fill, h } from "../dom.js";
import { label } from "../format.js";
import { badge, banner, definitions, empty } from "../widgets.js";

const EFFECTS = {
  read: "Changes nothing of yours.",
  edit: "An undoable change that nobody else sees.",
  run: "Executes code.",
  send: "Reaches other people, or cannot be undone.",
};

export function toolsPage() {
  let tools = [];
  const errors = h("div.stack");
  const groups = h("div.stack");
  const filter = h("input", { type: "search", placeholder: "Filter tools", "aria-label": "Filter tools", oninput: show });

  function show() {
    const words = filter.value.toLowerCase().split(/\s+/);
    const matches = (tool) => words.every((word) => `${tool.name} ${tool.category} ${tool.description}`.toLowerCase().includes(word));
    const found = [...Map.groupBy(tools.filter(matches), (tool) => tool.category)];
    const group = ([category, own]) => h("section", h("h2", label(category)), h("div.list", own.map(row)));
    fill(groups, found.length ? found.map(group) : empty("search", "No tool matches", "The agents can also search the actions of your connected apps."));
  }

  async function load(signal) {
    const catalogue = await get("/tools", signal);
    tools = catalogue.tools;
    fill(errors, catalogue.errors.map((error) => banner("bad", `Did not load: ${error}`)));
    show();
  }

  const lead = h("p.lead", "What the agents can do. To add a tool, put a Python file in an agent's tools folder.");
  return { title: "Tools", element: h("div.page", lead, errors, filter, groups), load };
}

function row({ name, description, effect, agents, offered }) {
  return h(
    "details.entry",
    h("summary.row", badge(effect, EFFECTS[effect]), h("span.what", h("b", name), " ", h("span.soft", description))),
    h(
      "div.detail",
      h("p.verbatim", description),
      definitions([
        ["Effect", EFFECTS[effect]],
        ["Agents", agents.map(label).join(", ")],
        ["Reached", offered ? "Offered in every prompt" : "Found by search"],
      ]),
    ),
  );
}
