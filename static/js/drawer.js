// The server renders the drawer. This adds what a modal owes the keyboard, and in-place filtering.

const holder = document.getElementById("drawer");

function setOpen(open) {
  for (const part of document.querySelectorAll("[data-behind-drawer]")) part.inert = open;
  if (open) holder.querySelector(".drawer-body").focus({ preventScroll: true });
}

function close() {
  document.getElementById("close-drawer")?.click();
}

if (holder) {
  setOpen(holder.childElementCount > 0);

  document.addEventListener("htmx:afterSwap", ({ detail }) => {
    if (detail.target === holder) setOpen(true);
    if (detail.requestConfig?.elt.id !== "close-drawer") return;
    const opener = holder.querySelector(".drawer")?.dataset.opener;
    holder.replaceChildren();
    setOpen(false);
    document.title = holder.dataset.listTitle;
    document.getElementById(opener)?.focus();
  });

  // The list behind the drawer need not poll, since closing the drawer fetches it.
  document.addEventListener("htmx:confirm", (event) => {
    if (event.detail.elt.closest("[inert]")) event.preventDefault();
  });

  // A poll asks for the drawer as it is now filtered.
  document.addEventListener("htmx:configRequest", ({ detail }) => {
    if (detail.elt.id === "activity") detail.path += location.search;
  });

  document.addEventListener("keydown", (event) => {
    if (event.key !== "Escape" || event.isComposing) return;
    const menu = document.querySelector(".menu[open]");
    if (menu) menu.open = false;
    else if (!event.target.matches("input")) close();
  });

  holder.addEventListener("click", (event) => {
    if (event.target.matches("[data-closes-drawer]")) return close();
    const link = event.target.closest("a[data-filters-runs]");
    if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    history.replaceState(history.state, "", link.href);
    htmx.ajax("GET", link.href, { target: "#runs", swap: "innerHTML show:#runs:top" });
  });
}
