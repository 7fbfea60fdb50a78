// The server draws the dialogue up to a seq. This file adds the text that comes after it.

const dialogue = document.getElementById("dialogue");
const composer = document.getElementById("composer");
let source;
let heard = [];
let drawing = false;
let hasNewArtifact = false;

const drawn = () => dialogue.firstElementChild.dataset;
const isAtEnd = () => dialogue.scrollHeight - dialogue.scrollTop - dialogue.clientHeight < 60;
const toEnd = () => dialogue.scrollTo(0, dialogue.scrollHeight);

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
  // With nothing new, a selection or a click on its way must not be disturbed.
  const lastSeq = html.match(/data-last-seq="(\d+)"/)[1];
  if (!drawn().seq && lastSeq === drawn().lastSeq) return (drawing = false);
  const wasAtEnd = isAtEnd();
  const opened = [...dialogue.querySelectorAll("details[open]")].map(({ id }) => id);
  dialogue.innerHTML = html;
  for (const id of opened) document.getElementById(id)?.setAttribute("open", "");
  if (wasAtEnd) toEnd();
  // Someone who has opened an artifact, or is editing one, keeps it.
  const isFree = !location.search.includes("artifact=") && !document.querySelector("#artifacts :focus");
  if ((hasNewArtifact || !drawn().seq) && isFree) htmx.ajax("GET", url, "#artifacts");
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

composer?.question.addEventListener("keydown", (event) => {
  // Safari ends the composition before this event, and leaves only the key code to tell.
  const isComposing = event.isComposing || event.keyCode === 229;
  if (event.key !== "Enter" || event.shiftKey || isComposing) return;
  event.preventDefault();
  composer.querySelector("button").click();
});

// An idle tab holds no stream, so it catches up with other tabs when it is looked at again.
addEventListener("focus", () => drawn().url && !drawn().seq && !drawing && redraw());

toEnd();
follow();
