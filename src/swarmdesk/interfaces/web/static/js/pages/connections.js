// The accounts that the agents may use, and the button that connects another.

import { get, path, post, remove } from "../api.js";
import { fill, h, reconcile } from "../dom.js";
import { label } from "../format.js";
import { badge, button, changed, dialog, empty, field, outsideLink, toast, unlessBusy } from "../widgets.js";

const EVERYDAY = {
  gmail: ["Gmail", "Read, sort, draft and send mail"],
  googlecalendar: ["Google Calendar", "See your day, find times and invite people"],
  slack: ["Slack", "Catch up on channels and post messages"],
};
const NO_KEY = "Composio holds the sign-ins of your apps. Put its key in COMPOSIO_API_KEY in your .env, and this page lists them.";
const SPELLINGS = { github: "GitHub", googledrive: "Google Drive", googledocs: "Google Docs", googlesheets: "Google Sheets" };

const nameOf = (app) => EVERYDAY[app]?.[0] ?? SPELLINGS[app] ?? label(app);

export function connectionsPage() {
  const list = h("div.list");
  const other = h("input", { required: true, placeholder: "github, notion, linear…", autocapitalize: "off" });
  const onsubmit = (event) => {
    event.preventDefault();
    unlessBusy(event.target, () => connect(other.value.trim()).then(() => (other.value = "")));
  };
  const parts = [
    h("p.lead", "The accounts that the agents may use. You sign in at the app itself, and Composio keeps the sign-in."),
    list,
    h("form.inline-form", { onsubmit }, field("Another app", other), h("button.button", "Connect")),
  ];
  const page = { title: "Connections", element: h("div.page"), load };
  let signingIn = null;

  async function connect(app) {
    const signIn = await post("/connections", { app });
    if (!signIn.url) return toast(`${nameOf(signIn.app)} is already connected.`);
    const element = dialog({
      title: `Connect ${nameOf(signIn.app)}`,
      body: [
        h("p", "Sign in on the page that opens, and allow the access it asks for. This one notices when you are done."),
        outsideLink(signIn.url, `Sign in to ${nameOf(signIn.app)}`, { class: "button primary" }),
      ],
    });
    // Each look is a request to Composio, so the page is live only while a sign-in is open.
    signingIn = { id: signIn.account_id, element };
    page.live = true;
    element.addEventListener("close", () => (page.live = false));
  }

  async function load(signal) {
    const { available, accounts } = await get("/connections", signal);
    if (!available) return fill(page.element, empty("connect", "Apps need a Composio key", NO_KEY));
    if (!list.isConnected) fill(page.element, parts);
    const done = accounts.find((each) => each.id === signingIn?.id && each.status === "ACTIVE");
    if (done) {
      signingIn.element.close();
      signingIn = null;
      toast(`${nameOf(done.app)} is connected.`);
    }
    const missing = Object.keys(EVERYDAY).filter((app) => !accounts.some((each) => each.app === app));
    const active = (app) => accounts.filter((each) => each.app === app && each.status === "ACTIVE").length;
    const rows = [...accounts, ...missing.map((app) => ({ app }))];
    reconcile(list, rows.map((each) => ({ ...each, active: active(each.app) })), (each) => row(each, connect));
  }

  return page;
}

function row({ app, id, name, status, default: isDefault, active }, connect) {
  const choose = () => post(path`/connections/${id}/default`).then(changed);
  const disconnect = () =>
    dialog({
      title: `Disconnect ${nameOf(app)}?`,
      body: h("p", `The agents can no longer use ${name}, and routines that need it will fail.`),
      action: "Disconnect",
      kind: "danger",
      submit: () => remove(path`/connections/${id}`),
    });
  return h(
    "div.row",
    h("span.monogram", { "aria-hidden": "true" }, nameOf(app)[0]),
    h(
      "div.what",
      h("b", nameOf(app)),
      status && badge(status === "ACTIVE" ? "connected" : status.toLowerCase()),
      active > 1 && isDefault && badge("default"),
      h("p.soft", name ?? EVERYDAY[app][1]),
    ),
    h(
      "div.actions",
      !active && button({ text: id ? "Reconnect" : "Connect", kind: "primary" }, () => connect(app)),
      active > 1 && status === "ACTIVE" && !isDefault && button({ text: "Make default" }, choose),
      id && button({ text: "Disconnect", kind: "quiet" }, disconnect),
    ),
  );
}
