// Taking files from the user.

import { h } from "./dom.js";

/** A hidden file input. Until `signal` ends, files dropped anywhere in the window count too. */
export function fileInput(take, signal) {
  const onchange = () => {
    take([...input.files]);
    input.value = ""; // Or choosing the same file again would be no change.
  };
  const ondrop = (event) => {
    if (!event.dataTransfer.files.length) return;
    event.preventDefault();
    take([...event.dataTransfer.files]);
  };
  const input = h("input", { type: "file", multiple: true, hidden: true, onchange });
  addEventListener("dragover", (event) => event.preventDefault(), { signal });
  addEventListener("drop", ondrop, { signal });
  return input;
}
