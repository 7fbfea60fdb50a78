// What someone types in the workspace outlasts every swap and every new page.

const panel = document.getElementById("artifacts");
const composer = document.getElementById("composer");
const edited = new WeakSet();

document.addEventListener("input", ({ target }) => edited.add(target));

const fieldsOf = (part) => [...part.querySelectorAll("input, select, textarea")];
const isEdited = (part) => fieldsOf(part).some((field) => edited.has(field));
export const isInUse = (part) => isEdited(part) || fieldsOf(part).includes(document.activeElement);

export const refreshArtifacts = (url) => htmx.ajax("GET", url, { source: panel, target: panel });
const isUnasked = ({ requestConfig }) => requestConfig.elt === panel;

// Whoever asks for something else here gives up what was typed before, but not what comes after.
document.addEventListener("htmx:beforeRequest", ({ detail }) => {
  if (detail.target === panel && !isUnasked(detail)) for (const field of fieldsOf(panel)) edited.delete(field);
});

panel.addEventListener("htmx:beforeSwap", ({ detail }) => {
  const isBusy = isUnasked(detail) ? isInUse(panel) : isEdited(panel);
  if (!detail.shouldSwap || !isBusy) return;
  detail.shouldSwap = false;
  const notice = panel.querySelector("[data-held]");
  notice.hidden = false;
  notice.querySelector("button").onclick = () => {
    history.replaceState(null, "", detail.xhr.getResponseHeader("HX-Replace-Url") ?? location.href);
    htmx.swap(panel, detail.serverResponse, { swapStyle: "innerHTML" });
  };
});

if (composer) {
  // A first question leads to a new address, so what is typed after sending goes to the next page.
  const [here, next] = [composer.getAttribute("action"), "next"].map((place) => `draft ${composer.dataset.user} ${place}`);
  let sent = null;
  document.addEventListener("submit", ({ target, submitter }) => {
    if (target === composer) sent = submitter?.name === "offered" ? "" : composer.question.value;
  });
  addEventListener("pagehide", () => {
    const { question, runner } = composer;
    sessionStorage.removeItem(here);
    // The runner goes with the text, which must not be sent to another one by mistake.
    const kept = JSON.stringify({ text: question.value, runner: runner.value, sent });
    if (question.value || edited.has(runner)) sessionStorage.setItem(sent === null ? here : next, kept);
    sent = null;
  });
  const draft = JSON.parse(sessionStorage.getItem(next) ?? sessionStorage.getItem(here));
  for (const key of [here, next]) sessionStorage.removeItem(key);
  if (draft) restore(draft);
}

function restore({ text, runner, sent }) {
  const wasAsked = sent && [...document.querySelectorAll(".asked")].at(-1)?.textContent === sent.trim();
  const rest = wasAsked && text.startsWith(sent) ? text.slice(sent.length) : text;
  // The field is not empty if a refusal has filled it, or if typing began before this script ran.
  if (composer.question.value === composer.question.defaultValue) composer.question.value = rest;
  else if (composer.question.value !== text) composer.question.setRangeText(rest, 0, 0);
  if ([...composer.runner.options].some(({ value }) => value === runner)) composer.runner.value = runner;
}
