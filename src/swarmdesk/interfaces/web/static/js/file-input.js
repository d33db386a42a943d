// Taking files from the user.

import { h } from "./dom.js";
import { toast } from "./widgets.js";

/** A hidden file input. Until `signal` ends, files dropped anywhere in the window count too. */
export function fileInput(take, signal) {
  const onchange = () => {
    take([...input.files]);
    input.value = ""; // Or choosing the same file again would be no change.
  };
  const ondrop = (event) => {
    if (!event.dataTransfer.files.length) return;
    event.preventDefault();
    const items = [...event.dataTransfer.items].filter((item) => item.kind === "file");
    if (items.some((item) => item.webkitGetAsEntry()?.isDirectory)) return toast("A folder cannot be added. Drop the files in it.", "bad");
    take([...event.dataTransfer.files]);
  };
  const input = h("input", { type: "file", multiple: true, hidden: true, onchange });
  addEventListener("dragover", (event) => event.preventDefault(), { signal });
  addEventListener("drop", ondrop, { signal });
  return input;
}
