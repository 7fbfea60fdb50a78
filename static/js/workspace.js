// The server draws the dialogue up to a seq. This file adds the text that comes after it.

import { isInUse, refreshArtifacts } from "./workspace-typing.js";

const dialogue = document.getElementById("dialogue");
const composer = document.getElementById("composer");
let source;
let heard = [];
let drawing = false;
let hasNewArtifact = false;

const drawn = () => dialogue.firstElementChild.dataset;
const isAtEnd = () => dialogue.scrollHeight - dialogue.scrollTop - dialogue.clientHeight < 60;
const toEnd = () => dialogue.scrollTo(0, dialogue.scrollHeight);

// A finished answer is read from its start, which a small screen would have scrolled away.
function toAnswer() {
  toEnd();
  const texts = dialogue.querySelectorAll(".answer:last-child > .written");
  if (drawn().seq || !texts.length || dialogue.querySelector(".answer:last-child > .notice [form]")) return;
  dialogue.scrollTop = Math.min(dialogue.scrollTop, texts[texts.length - 1].offsetTop - 8);
}

function follow() {
  if (composer) composer.querySelector("button").disabled = Boolean(drawn().seq);
  if (!drawn().seq) return source?.close();
  if (source && source.readyState !== EventSource.CLOSED) return;
  source = new EventSource(`${drawn().events}?after=${drawn().seq}`);
  source.onmessage = ({ data }) => {
    heard.push(JSON.parse(data));
    hasNewArtifact ||= heard.at(-1).type === "artifact";
    apply();
  };
  source.addEventListener("idle", () => {
    source.close();
    heard.push({ type: "idle", seq: Infinity });
    apply();
  });
  // The browser reconnects by itself, unless the server answered with an error.
  source.onerror = () => source.readyState === EventSource.CLOSED && setTimeout(follow, 2000);
}

function apply() {
  while (heard.length && !drawing) {
    const event = heard.shift();
    if (!(event.seq > Number(drawn().seq))) continue;
    const growing = dialogue.querySelector(`[data-grows="${event.type}"]`);
    if (!growing) return redraw();
    const wasAtEnd = isAtEnd();
    growing.append(event.text);
    drawn().seq = event.seq;
    if (wasAtEnd) toEnd();
  }
}

async function redraw() {
  drawing = true;
  const { url } = drawn();
  const headers = { "HX-Request": "true", "HX-Target": "dialogue" };
  const response = await fetch(url, { headers }).catch(() => null);
  if (response?.status === 404 || response?.headers.has("HX-Refresh")) return location.reload();
  const html = response?.ok && (await response.text().catch(() => null));
  if (!html) return setTimeout(redraw, 1000);
  // With nothing new, a selection or a click on its way must not be disturbed. Nor must a form.
  const lastSeq = html.match(/data-last-seq="(\d+)"/)[1];
  if (!drawn().seq && (lastSeq === drawn().lastSeq || isInUse(dialogue))) return (drawing = false);
  const wasAtEnd = isAtEnd();
  const opened = [...dialogue.querySelectorAll("details[open]")].map(({ id }) => id);
  dialogue.innerHTML = html;
  for (const id of opened) document.getElementById(id)?.setAttribute("open", "");
  if (wasAtEnd) toAnswer();
  // Someone who has opened an artifact keeps it.
  if ((hasNewArtifact || !drawn().seq) && !location.search.includes("artifact=")) refreshArtifacts(url);
  hasNewArtifact = drawing = false;
  follow();
  apply();
}

document.addEventListener("click", (event) => {
  const link = event.target.closest("a[data-artifact]");
  if (!link || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  history.replaceState(null, "", link.href);
  htmx.ajax("GET", link.href, "#artifacts").then(() => {
    document.getElementById("artifacts").scrollIntoView({ block: "nearest" });
  });
});

// Stop and permissions leave the page as it is. The stream brings what they change.
dialogue.addEventListener("submit", (event) => {
  if (!event.target.matches("[data-steers]")) return;
  event.preventDefault();
  const values = Object.fromEntries(new FormData(event.target, event.submitter));
  htmx.ajax("POST", event.target.getAttribute("action"), { source: dialogue, target: dialogue, swap: "none", values });
});

composer?.question.addEventListener("keydown", (event) => {
  // Safari ends the composition before this event, and leaves only the key code to tell.
  const isComposing = event.isComposing || event.keyCode === 229;
  if (event.key !== "Enter" || event.shiftKey || isComposing) return;
  event.preventDefault();
  composer.querySelector("button").click();
});

// An idle tab holds no stream, so it catches up with other tabs when it is looked at again.
addEventListener("focus", () => drawn().url && !drawn().seq && !drawing && redraw());

toAnswer();
follow();
