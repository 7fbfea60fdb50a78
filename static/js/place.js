// Coming back from a run finds the drawer as it was left, with the figures of now.

const key = (path) => `place ${path}`;
const placeOf = (path) => JSON.parse(sessionStorage.getItem(key(path)));
const filters = (search) => String([...new URLSearchParams(search)].filter(([, value]) => value).sort());
const linksIn = (body, { part, run }) =>
  [...body.querySelectorAll(`#${part} a[href]`)].filter((link) => runOf(link) === run);
const runOf = (link) => new URLSearchParams(link.search).get("run");

document.addEventListener("click", ({ target }) => {
  const link = target.closest(".drawer-body a[href]");
  if (!link || !runOf(link)) return;
  const body = link.closest(".drawer-body");
  const where = { part: link.parentElement.closest("[id]").id, run: runOf(link) };
  const place = {
    ...where,
    nth: linksIn(body, where).indexOf(link),
    search: location.search,
    scrolled: body.scrollTop,
    top: link.getBoundingClientRect().top,
    unfolded: [...body.querySelectorAll("details")].map(({ open }) => open),
  };
  sessionStorage.setItem(key(location.pathname), JSON.stringify(place));
  // Or the browser would jump to that section on the way back.
  history.replaceState(history.state, "", location.pathname + location.search);
});

// On a run's page. A link that names no filter, or the same ones, leads to the place that was left.
const back = document.getElementById("back-to-drawer");
const left = back && placeOf(back.pathname);
if (left && ["", filters(left.search)].includes(filters(back.search))) back.href = back.pathname + left.search;

const body = document.querySelector(".drawer-body");
const place = body && !location.hash && placeOf(location.pathname);
const arrival = history.state?.returned ? "back_forward" : performance.getEntriesByType("navigation")[0]?.type;
if (history.state?.returned) history.replaceState({ ...history.state, returned: false }, "");
const isFromRun = arrival === "navigate" && !location.hash && document.referrer.includes("/reports?");
const isReturn = isFromRun || arrival === "back_forward";
if (place && isReturn && filters(place.search) === filters(location.search)) {
  body.querySelectorAll("details").forEach((part, index) => (part.open = place.unfolded[index] ?? part.open));
  body.scrollTop = place.scrolled;
  // A new verdict may have added a notice above the link.
  const link = linksIn(body, place)[place.nth];
  if (link) body.scrollTop += link.getBoundingClientRect().top - place.top;
  link?.focus({ preventScroll: true });
} else if (isFromRun && location.search) {
  document.getElementById("runs")?.scrollIntoView(); // The run was opened in a new tab.
}

// A page that the browser kept whole has the figures of then.
addEventListener("pageshow", ({ persisted }) => {
  if (!persisted || !document.querySelector("#campaigns, .run-layout")) return;
  history.replaceState({ ...history.state, returned: true }, "");
  location.reload();
});
