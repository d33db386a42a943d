// A call of which nobody knows whether it took effect, until the user has looked.

import { path, post } from "./api.js";
import { banner, button, changed } from "./widgets.js";

export function settleButtons({ thread, call_id }) {
  const settle = (outcome) => post(path`/threads/${thread}/calls/${call_id}/settle`, { outcome }).then(changed);
  return [
    button({ text: "It happened" }, () => settle("done")),
    button({ text: "It did not" }, () => settle("failed")),
  ];
}

export function unknownBanner(call) {
  const text = [call.name, call.summary && ` (${call.summary})`, " may or may not have taken effect. Check, and say what you find."];
  return banner("warn", text, settleButtons(call));
}
