// A form for a call's arguments. One that the user leaves alone goes back exactly as it came.

import { h, printable } from "./dom.js";
import { label } from "./format.js";
import { field } from "./widgets.js";

const LONG = /body|text|content|description|code|command|message$|plan/;
const LISTS = /^(to|cc|bcc|attendees|attachments)$/;
// A comma inside quotes belongs to a name: "Silva, Ana" <ana@example.com>.
const ADDRESS = /(?:"[^"]*"|[^,;])+/g;

export function argumentEditor(values, optional = {}) {
  const parts = Object.entries({ ...optional, ...values }).map(([name, value]) => {
    const { control, read, hint } = editorFor(name, value);
    const before = control.value;
    const current = () => (control.type !== "checkbox" && control.value === before ? values[name] : read());
    return { name, current, unset: isUnset(value), element: field(label(name), control, hint) };
  });
  const fields = (unset) => parts.filter((part) => part.unset === unset).map((part) => part.element);
  const more = fields(true).length > 0 && h("details.more-fields", h("summary", "More fields"), h("div.stack", fields(true)));
  const element = h("div.editor", fields(false), more);
  const inView = (tag) => element.querySelector(`:scope > .field > ${tag}`);
  return {
    element,
    focus: () => (inView("textarea") ?? inView("input") ?? element.querySelector("summary")).focus(),
    read: () => Object.fromEntries(parts.map(({ name, current }) => [name, current()])),
  };
}

function isUnset(value) {
  return value === null || value === false || value.length === 0;
}

function editorFor(name, value) {
  if (typeof value === "boolean") {
    const control = h("input", { type: "checkbox", checked: value });
    return { control, read: () => control.checked };
  }
  if (typeof value === "string" || value === null) {
    const text = printable(value ?? "");
    const isLong = LONG.test(name) || text.includes("\n") || text.length > 90;
    const control = isLong ? area(text) : h("input", { value: text });
    return { control, read: () => control.value };
  }
  if (LISTS.test(name) && Array.isArray(value) && value.every((each) => typeof each === "string")) {
    const control = h("input", { value: value.join(", "), spellcheck: "false" });
    const read = () => (control.value.match(ADDRESS) ?? []).map((each) => each.trim()).filter(Boolean);
    return { control, read };
  }
  const isNumber = typeof value === "number";
  const control = isNumber ? h("input", { value, inputmode: "decimal" }) : area(JSON.stringify(value, null, 2));
  const read = () => {
    try {
      return JSON.parse(control.value);
    } catch {
      throw new Error(`${label(name)} is not ${isNumber ? "a number" : "valid JSON"}. Correct it, or cancel the edit.`);
    }
  };
  return { control, read, hint: !isNumber && "JSON" };
}

function area(text) {
  const control = h("textarea", { rows: Math.min(16, text.split("\n").length + 1) });
  control.value = printable(text);
  return control;
}
