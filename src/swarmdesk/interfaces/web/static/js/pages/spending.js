// Spending by day as a chart, and by model as a table.

import { get } from "../api.js";
import { fill, h } from "../dom.js";
import { count, dollars, plural } from "../format.js";
import { empty, select } from "../widgets.js";

const MEASURES = { cost: dollars, tokens: count, steps: count };

export function spendingPage() {
  const element = h("div.page");
  const load = async (signal) => {
    const { days, models, day_limit } = await get("/spending", signal);
    if (!models.length) {
      return fill(element, empty("spending", "Nothing spent yet", "Each model call of the last 30 days is counted here."));
    }
    const total = (name) => days.reduce((sum, day) => sum + day[name], 0);
    const unpriced = total("unpriced_tokens");
    fill(
      element,
      h(
        "div.figures",
        figure("Today", dollars(days.at(-1).cost), `of a daily limit of ${dollars(day_limit)}`),
        figure("Last 30 days", dollars(total("cost")), unpriced ? `and ${plural(unpriced, "token")} of unknown price` : plural(total("tokens"), "token")),
        figure("Model calls", count(total("steps")), "in the last 30 days"),
      ),
      chart(days, total("cost") ? "cost" : "tokens"),
      byModel(models),
    );
  };
  return { title: "Spending", element, load };
}

function figure(name, value, note) {
  return h("div.figure", h("h2", name), h("p.value", value), h("p.soft", note));
}

function chart(days, first) {
  const plot = h("div.plot");
  const reading = h("p.soft", { "aria-hidden": "true" }, "Point at a day to read it.");
  const choice = select([["cost", "Dollars"], ["tokens", "Tokens"], ["steps", "Model calls"]], { "aria-label": "Measure", onchange: draw });
  choice.value = first;

  function draw() {
    const measure = choice.value;
    const top = roundUp(Math.max(...days.map((day) => day[measure])));
    const bar = (day) => {
      const text = `${dayName(day)}: ${dollars(day.cost)}, ${plural(day.tokens, "token")}, ${plural(day.steps, "model call")}`;
      const read = () => fill(reading, text);
      const element = h("div.bar", { role: "img", "aria-label": text, tabindex: day.steps ? 0 : null, onpointerenter: read, onfocus: read });
      element.style.setProperty("--share", day[measure] / top);
      return element;
    };
    fill(
      plot,
      h("div.scale", [top, top / 2, 0].map((value) => h("span", MEASURES[measure](value)))),
      h("div.bars", days.map(bar)),
      h("div.dates", [days[0], days[days.length >> 1], days.at(-1)].map((day) => h("span", dayName(day)))),
    );
  }

  draw();
  return h("figure.chart", h("header", h("div", h("h2", "By day"), reading), choice), plot);
}

function byModel(models) {
  const cells = (tag, values) => h("tr", values.map((value, index) => h(tag, { "data-align": index > 0 && "right" }, value)));
  const price = (model) => (model.unpriced_tokens && !model.cost ? "unknown" : dollars(model.cost));
  return h(
    "div.list.scrolls",
    h(
      "table",
      h("thead", cells("th", ["Model", "Calls", "Tokens", "Cost"])),
      h("tbody", models.map((model) => cells("td", [model.name, count(model.steps), count(model.tokens), price(model)]))),
    ),
  );
}

function dayName({ name }) {
  return new Date(`${name}T12:00`).toLocaleDateString([], { day: "numeric", month: "short" });
}

function roundUp(value) {
  if (!value) return 1;
  const unit = 10 ** Math.floor(Math.log10(value));
  return [1, 2, 4, 6, 8, 10].find((step) => step * unit >= value) * unit;
}
