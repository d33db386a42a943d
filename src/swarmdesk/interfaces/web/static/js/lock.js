// What is shown in place of the app until it has the server's token.

import { keepToken, keptToken, tokenIn } from "./api.js";
import { fill, h } from "./dom.js";
import { field } from "./widgets.js";

export function showLock() {
  const input = h("input", { type: "password", required: true, autocomplete: "off" });
  const onsubmit = (event) => {
    event.preventDefault();
    const given = input.value.trim();
    keepToken(tokenIn(given) ?? given);
    location.reload();
  };
  const form = h(
    "form.lock",
    { onsubmit },
    h("img", { src: "/static/icon.svg", alt: "", width: 44, height: 44 }),
    h("h1", "This tab is locked"),
    h("p", "Open the link that ", h("code", "swarmdesk serve"), " printed when it last started, or paste it here."),
    field("Link or token", input),
    keptToken() && h("p.problem", { role: "alert" }, "The last token was wrong, or is from an earlier start."),
    h("button.button.primary", "Unlock"),
  );
  fill(document.body, form);
  input.focus();
}
