// Adding a routine, with its schedule said back in words before it is stored.

import { post } from "../api.js";
import { fill, h } from "../dom.js";
import { when } from "../format.js";
import { modeSelect } from "../modes.js";
import { dialog, field, select } from "../widgets.js";

const KINDS = [
  ["weekdays", "Every weekday"],
  ["daily", "Every day"],
  ["at", "Once"],
  ["mail", "When a mail arrives"],
  ["cron", "On a cron schedule"],
];
const DAYS = { weekdays: "1-5", daily: "*" };

export function offerNewRoutine(overview) {
  const name = h("input", { required: true, placeholder: "morning-brief", autocapitalize: "off" });
  const text = h("textarea", { required: true, rows: 3, placeholder: "Brief me on my mail and meetings." });
  const kind = select(KINDS, { onchange: showTrigger });
  const zone = overview ? ` (${overview.timezone})` : "";
  const time = trigger(`At${zone}`, { type: "time", value: "07:15" });
  const triggers = {
    weekdays: time,
    daily: time,
    at: trigger(`At${zone}`, { type: "datetime-local" }),
    mail: trigger("That matches", { placeholder: "subject:invoice" }),
    cron: trigger("Cron line", { placeholder: "*/30 9-17 * * 1-5" }),
  };
  const slot = h("div");
  const said = h("p.soft", { role: "status" });
  const mode = modeSelect();
  const cost = h("input", { type: "number", min: 0, step: "any", placeholder: "The usual limit" });
  const allow = h("textarea", { rows: 2, placeholder: "SendEmail(to=me@example.com)" });
  const deny = h("textarea", { rows: 2 });
  let asked = 0;

  function trigger(title, attributes) {
    const input = h("input", { ...attributes, required: true, oninput: sayBack });
    return { input, element: field(title, input) };
  }

  function chosenTrigger() {
    const { value } = triggers[kind.value].input;
    if (!DAYS[kind.value]) return { [kind.value]: value };
    const [hour, minute] = value.split(":").map(Number);
    return { cron: `${minute} ${hour} * * ${DAYS[kind.value]}` };
  }

  function showTrigger() {
    fill(slot, triggers[kind.value].element);
    sayBack();
  }

  async function sayBack() {
    const mine = ++asked;
    if (!triggers[kind.value].input.value) return fill(said);
    const draft = { name: `preview-${Date.now()}`, text: "Preview", ...chosenTrigger() };
    const words = await post("/routine-preview", draft).then(
      ({ schedule, next_runs }) => [schedule, next_runs.length > 0 && `. Next: ${next_runs.map(when).join(" · ")}`],
      (error) => error.message,
    );
    if (mine === asked) fill(said, words);
  }

  const lines = (area) => area.value.split("\n").map((line) => line.trim()).filter(Boolean);
  const submit = () =>
    post("/routines", {
      name: name.value.trim().replaceAll(" ", "-"),
      text: text.value,
      ...chosenTrigger(),
      mode: mode.value,
      max_cost: cost.value ? Number(cost.value) : null,
      allow: lines(allow),
      deny: lines(deny),
    });
  const limits = h(
    "div.stack",
    h("div.pair", field("Mode", mode), field("Dollars for each run", cost)),
    field("Run unasked", allow, "One rule a line. Whatever else needs approval waits in the inbox."),
    field("Refuse", deny),
  );
  const body = [
    field("Name", name),
    field("What to do", text),
    h("div.pair", field("When", kind), slot),
    said,
    h("details.more-fields", h("summary", "What it may do"), limits),
  ];
  showTrigger();
  dialog({ title: "New routine", body, action: "Add routine", submit });
}
