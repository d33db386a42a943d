// What is shown in place of the app until it has the server's token.

import { keepToken } from "./api.js";
import { fill, h } from "./dom.js";
import { field } from "./widgets.js";

export function showLock() {
  const input = h("input", { type: "password", required: true, autocomplete: "off" });
  const onsubmit = (event) => {
    event.preventDefault();
    const [, inLink] = input.value.trim().split("#token=");
    keepToken(inLink ? decodeURIComponent(inLink) : input.value.trim());
    location.reload();
  };
  const form = h(
    "form.lock",
    { onsubmit },
    h("img", { src: "/static/icon.svg", alt: "", width: 44, height: 44 }),
    h("h1", "This tab needs its key"),
    h("p", "Open the link that ", h("code", "swarmdesk serve"), " printed when it last started, or paste it here."),
    field("Link or token", input),
    h("button.button.primary", "Unlock"),
  );
  fill(document.body, form);
  input.focus();
}
