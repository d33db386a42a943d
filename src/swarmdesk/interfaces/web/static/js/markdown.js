// Showing Markdown. The server parses it into a tree, and only these tags are built from that.

import { post } from "./api.js";
import { fill, h } from "./dom.js";
import { copyButton, outsideLink } from "./widgets.js";

const TAGS = new Set("p ul ol li blockquote strong em s code br hr thead tbody tr th td".split(" "));
const LONGEST = 200_000;
const MOST_AT_ONCE = 100;
const PAUSE_MS = 40;

const wanted = new Map();
let working = false;

/** May be called for every delta: only an element's latest text is parsed. */
export function showMarkdown(element, text) {
  if (text.length > LONGEST) {
    wanted.delete(element);
    return showPlain(element, text);
  }
  wanted.set(element, text);
  if (!working) work();
}

async function work() {
  working = true;
  await null; // Lets the rest of this batch of events join in.
  while (wanted.size) {
    const batch = takeBatch();
    const trees = await post("/markdown", { texts: batch.map(([, text]) => text) }).catch(() => null);
    batch.forEach(([element, text], index) => {
      if (!trees) return showPlain(element, text);
      element.classList.remove("verbatim");
      fill(element, trees[index].map(build));
    });
    await new Promise((resolve) => setTimeout(resolve, PAUSE_MS));
  }
  working = false;
}

function takeBatch() {
  const batch = [];
  let length = 0;
  for (const [element, text] of wanted) {
    length += text.length;
    if (length > LONGEST || batch.length === MOST_AT_ONCE) break;
    batch.push([element, text]);
    wanted.delete(element);
  }
  return batch;
}

function showPlain(element, text) {
  element.classList.add("verbatim");
  fill(element, text);
}

function build(node) {
  if (typeof node === "string") return node;
  const children = node.children.map(build);
  if (node.tag === "a") {
    const title = node.title ? `“${node.title}”\n${node.href}` : node.href;
    return outsideLink(node.href, children, { title });
  }
  if (node.tag === "pre") {
    const code = h("pre", { tabindex: 0 }, children);
    return h("div.code", code, copyButton("Copy the code", () => code.textContent));
  }
  if (node.tag === "table") return h("div.scrolls", { tabindex: 0 }, h("table", children));
  // The page has its own h1 and h2, which a reply must not outrank.
  if (/^h[1-6]$/.test(node.tag)) return h(node.tag < "h3" ? "h3" : "h4", children);
  const attributes = { start: node.start, "data-align": node.align };
  return h(TAGS.has(node.tag) ? node.tag : "span", attributes, children);
}
