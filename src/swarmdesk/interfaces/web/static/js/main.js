// The shell: which page is on show, and keeping it up to date.

import { alertOf } from "./alerts.js";
import { get, hasToken, keepToken, tokenIn } from "./api.js";
import { chatPage } from "./chat/page.js";
import { fill, h, reconcile } from "./dom.js";
import { Drawer } from "./drawer.js";
import { dropOldDrafts } from "./drafts.js";
import { showLock } from "./lock.js";
import { todayPage } from "./pages/today.js";
import { isPractising, practise } from "./practice.js";
import { Sidebar } from "./sidebar.js";
import { awaySince } from "./today/absence.js";
import { banner, button, toasts, waiting } from "./widgets.js";

// A page is {title, element, actions?, load?, live?, focus?}. One that is `live` is loaded again
// on every tick. The others are loaded when they open and after each change that the user makes.
// The signal that a page is opened with ends when it is left, and that of `load` at the next load.
const PAGES = { today: todayPage, new: chatPage, t: chatPage };
const TICK_MS = 2500;
const FURTHER_PAGES_AFTER_MS = 1500;
const TICKS_WHILE_HIDDEN = 8;

const sidebar = new Sidebar();
const heading = h("h1", { tabindex: -1 });
const actions = h("div.actions");
const trouble = h("div.trouble", { role: "alert" });
const content = h("div.content");
const opening = waiting("Loading");
const main = h("main");
const drawer = new Drawer(sidebar.element, main);

let page, overview;
let leaving = new AbortController();
let loading = null;
let locked = false;
let hasAllPages = false;

async function fetchFurtherPages() {
  Object.assign(PAGES, (await import("./pages/further.js")).FURTHER_PAGES);
  hasAllPages = true;
}

function route() {
  if (takeToken() && locked) return location.reload();
  if (locked) return;
  const wanted = location.hash.split("/")[1];
  if (!wanted || (hasAllPages && !Object.hasOwn(PAGES, wanted))) {
    history.replaceState(null, "", overview?.configured === false && !overview.practice ? "#/start" : "#/today");
  }
  const [, name, ...rest] = location.hash.split("/");
  if (!Object.hasOwn(PAGES, name)) {
    leaving.abort();
    loading?.abort();
    const blank = (page = { title: "" });
    fill(content, waiting("Loading"));
    // A browser does not ask again for a module that failed, until the page is reloaded.
    const fail = () => fill(content, banner("bad", "This page could not be fetched. Check that Swarmdesk is running, and reload."));
    return fetchFurtherPages().then(() => page === blank && route(), () => page === blank && fail());
  }
  for (const each of document.querySelectorAll("dialog")) each.close();
  leaving.abort();
  leaving = new AbortController();
  const argument = decoded(rest.join("/"));
  page = PAGES[name]({ argument, overview, signal: leaving.signal, setTitle });
  setTitle(page.title);
  fill(actions, page.actions);
  fill(content, page.element, opening);
  drawer.close();
  (page.focus ?? heading).focus();
  refresh(true);
}

function decoded(text) {
  try {
    return decodeURIComponent(text);
  } catch {
    return text; // An address typed by hand, with a % that stands for itself.
  }
}

function takeToken() {
  const token = tokenIn(location.hash);
  if (token) {
    keepToken(token);
    history.replaceState(null, "", "#/");
  }
  return token;
}

function setTitle(title) {
  fill(heading, title);
  const waiting = overview?.waiting ? `(${overview.waiting}) ` : "";
  document.title = `${waiting}${heading.textContent} · Swarmdesk`;
}

/** It drops the one before it, whose replies could come later and put an older state on show. */
async function refresh(whole) {
  loading?.abort();
  loading = new AbortController();
  const { signal } = loading;
  const due = whole || page.live || page.failed;
  const results = await Promise.allSettled([loadPage(due, signal), loadShell(signal)]);
  if (signal.aborted) return;
  loading = null;
  page.failed = results[0].status === "rejected";
  showTrouble(results.find((each) => each.reason)?.reason.message);
}

async function loadPage(due, signal) {
  try {
    if (due) await page.load?.(signal);
  } finally {
    if (!signal.aborted) opening.remove();
  }
}

async function loadShell(signal) {
  [overview] = await Promise.all([get("/overview", signal), sidebar.load(signal)]);
  sidebar.show(overview);
  drawer.button.classList.toggle("marked", overview.waiting > 0);
  setTitle(heading.textContent);
  awaySince();
  alertOf(overview.news);
}

function showTrouble(text) {
  reconcile(trouble, text ? [text] : [], () => banner("bad", text));
}

function onKey(event) {
  if (event.key === "Escape") drawer.close();
  if ((event.ctrlKey || event.metaKey) && event.key === "k") {
    event.preventDefault();
    drawer.open();
    sidebar.search.focus();
  }
}

function lock() {
  if (locked) return;
  locked = true;
  leaving.abort();
  loading?.abort();
  showLock();
}

async function begin() {
  addEventListener("locked", lock);
  addEventListener("hashchange", route);
  addEventListener("storage", () => locked && location.reload());
  takeToken();
  dropOldDrafts();
  if (!hasToken()) return lock();
  document.body.append(opening);
  overview = await get("/overview").catch(() => null);
  if (locked) return;
  if (overview) alertOf(overview.news);

  const skip = button({ text: "Skip to the page", kind: "skip" }, () => (page.focus ?? heading).focus());
  const leave = isPractising && button({ text: "Leave" }, () => practise(false));
  const practice = overview?.practice && h("div.practice", h("span", "Practice office: all here is made up, and nothing is really sent."), leave);
  fill(main, h("header.top", drawer.button, heading, actions), practice, trouble, content);
  navigator.serviceWorker?.addEventListener("message", () => (location.hash = "#/inbox"));
  navigator.serviceWorker?.startMessages();
  fill(document.body, skip, sidebar.element, drawer.scrim, main, toasts);
  addEventListener("keydown", onKey);
  addEventListener("changed", () => refresh(true));
  document.addEventListener("visibilitychange", () => document.hidden || locked || refresh(true));
  let ticks = 0;
  setInterval(() => {
    ticks += 1;
    if (!locked && !loading && (!document.hidden || ticks % TICKS_WHILE_HIDDEN === 0)) refresh(false);
  }, TICK_MS);
  route();
  setTimeout(() => fetchFurtherPages().catch(() => null), FURTHER_PAGES_AFTER_MS);
}

begin();
