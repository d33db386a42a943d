// On a narrow screen the sidebar is a drawer, which covers the page while it is open.

import { h } from "./dom.js";
import { button } from "./widgets.js";

export class Drawer {
  button = button({ icon: "menu", label: "Menu" }, () => this.open());
  scrim = h("div.scrim", { onclick: () => this.close() });

  constructor(sidebar, page) {
    this.sidebar = sidebar;
    this.page = page;
    sidebar.addEventListener("click", (event) => event.target.closest("a") && this.close());
    // Turning a phone can take the drawer away, and must not leave the page inert.
    addEventListener("resize", () => this.button.checkVisibility() || this.close());
  }

  open() {
    if (!this.button.checkVisibility()) return;
    document.body.classList.add("drawer-open");
    this.page.inert = true;
    this.sidebar.querySelector("a").focus();
  }

  close() {
    if (!this.page.inert) return;
    document.body.classList.remove("drawer-open");
    this.page.inert = false;
    this.button.focus();
  }
}
