// No swap takes a field from someone who is typing in it. This covers every htmx request.

import { announce, fieldsIn, identityOf, valueOf } from "./fields.js";

const TEXT = "textarea, input:not([type=checkbox], [type=radio])";
const CLICK_MS = 500;
let composing = null;

document.addEventListener("compositionstart", ({ target }) => (composing = target));
document.addEventListener("compositionend", ({ target }) => {
  composing = null;
  // The event that brought the chosen text was still part of the composition.
  target.dispatchEvent(new Event("input", { bubbles: true }));
});

// Pinyin that is half typed is not yet something to search for.
document.addEventListener("htmx:confirm", (event) => {
  if (event.detail.triggeringEvent?.isComposing) event.preventDefault();
});

document.addEventListener("htmx:beforeSend", ({ detail: { xhr, target, requestConfig } }) => {
  const sent = new Map(fieldsIn(document).map((field) => [identityOf(field), valueOf(field)]));
  const submitted = requestConfig.triggeringEvent?.type === "submit" && requestConfig.elt;
  const swap = xhr.onload;
  xhr.onload = async () => {
    let isWanted = true;
    // A newer request may replace this one while it waits, and a finished one has no abort event.
    xhr.abort = () => {
      isWanted = false;
      xhr.onabort();
    };
    // A click is lost if its button is replaced between the press and the release.
    const until = Date.now() + CLICK_MS;
    const isClicking = () => Date.now() < until && target.matches(":active");
    while (isWanted && (isClicking() || wouldInterrupt(xhr, target))) await new Promise((go) => setTimeout(go, 30));
    delete xhr.abort;
    if (isWanted) keepingFields(sent, submitted, swap);
  };
});

// An input method cannot follow a field that moves.
function wouldInterrupt(xhr, target) {
  if (composing !== document.activeElement) return false;
  const reply = new DOMParser().parseFromString(xhr.responseText, "text/html");
  const others = [...reply.querySelectorAll("[hx-swap-oob]")].map(({ id }) => document.getElementById(id));
  const retarget = xhr.getResponseHeader("HX-Retarget");
  return [retarget ? document.querySelector(retarget) : target, ...others].some((part) => part?.contains(composing));
}

// Puts back the fields that changed since the request left, and the one that has the caret.
function keepingFields(sent, submitted, swap) {
  const focused = document.activeElement;
  const { selectionStart, selectionEnd, selectionDirection, scrollTop } = focused;
  const kept = fieldsIn(document)
    .map((field) => ({ field, identity: identityOf(field) }))
    .map((one) => ({ ...one, changed: sent.has(one.identity) && sent.get(one.identity) !== valueOf(one.field) }))
    .filter(({ field, changed }) => changed || (field === focused && field.matches(TEXT) && field.form !== submitted))
    .filter(({ field }) => field.type !== "hidden");
  swap();
  const gone = kept.filter(({ field }) => !field.isConnected);
  if (!gone.length) return;
  const drawn = new Map(fieldsIn(document).map((field) => [identityOf(field), field]));
  for (const { field, identity } of gone) {
    const fresh = drawn.get(identity);
    if (!fresh) continue;
    if (field.matches("select")) {
      fresh.value = field.value;
      continue;
    }
    if (fresh.placeholder) field.placeholder = fresh.placeholder;
    fresh.replaceWith(field);
    drawn.set(identity, field);
    htmx.process(field);
    if (field !== focused) continue;
    field.focus({ preventScroll: true });
    if (selectionStart !== null) field.setSelectionRange(selectionStart, selectionEnd, selectionDirection);
    field.scrollTop = scrollTop;
  }
  for (const { identity, changed } of gone) if (changed && drawn.has(identity)) announce(drawn.get(identity));
}
