// A form that is refused for an expired session or token gets its text back afterwards.
// The text waits in this tab's storage. Secrets are never put there, and are asked for again.

import { announce, fieldsIn, identityOf, isBox, valueOf } from "./fields.js";

const notice = document.getElementById("unsent");
const here = () => location.pathname + location.search;
const store = (unsent) => sessionStorage.setItem("unsent", JSON.stringify(unsent));

// Signing in changes the token, and that may have happened in another tab.
const token = () => document.cookie.match(/(?:^|; )csrftoken=(\w+)/)?.[1];

function note({ refused }) {
  const all = [...document.querySelectorAll("form[method=post], form[hx-post]")];
  const forms = all.filter((form) => fieldsIn(form).some(({ type }) => type !== "hidden"));
  const fields = forms.flatMap(fieldsIn);
  const isSecret = ({ type }) => type === "password";
  const redrawn = document.querySelector("form[data-redrawn]");
  store({
    refused,
    page: here(),
    user: notice.dataset.user,
    values: fields.filter((field) => !isSecret(field)).map((field) => [identityOf(field), valueOf(field)]),
    secrets: fields.filter((field) => isSecret(field) && (field.value || field.form[`${field.name}-kept`]?.checked)).map(identityOf),
    redrawn: redrawn && { url: redrawn.getAttribute("action") ?? here(), entries: [...new FormData(redrawn)] },
  });
}

function addHidden(form, name, value) {
  form.append(Object.assign(document.createElement("input"), { type: "hidden", name, value }));
}

// Only the server can draw a form whose rows the user has changed.
function redraw({ url, entries }) {
  const form = Object.assign(document.createElement("form"), { method: "post", action: url });
  for (const entry of new Map([...entries, ["csrfmiddlewaretoken", token()], ["redraw", "1"]])) addHidden(form, ...entry);
  store({ refused: true, redrawing: true, page: url, user: notice.dataset.user, values: [], secrets: [] });
  document.body.append(form);
  form.submit();
}

function refill(unsent) {
  const values = new Map(unsent.values);
  let differs = unsent.redrawing;
  for (const field of fieldsIn(document)) {
    const value = values.get(identityOf(field));
    if (unsent.secrets.includes(identityOf(field))) {
      // The server then refuses to go on with the old secret in silence.
      addHidden(field.form, `${field.name}-kept`, "lost");
      field.required = true;
    } else if (value === undefined || value === valueOf(field)) {
      continue;
    } else {
      field[isBox(field) ? "checked" : "value"] = value;
      announce(field);
    }
    field.closest("details")?.setAttribute("open", "");
    differs = true;
  }
  notice.hidden = !(differs || unsent.submitted);
}

document.addEventListener("submit", ({ target: form }) => {
  if (form.csrfmiddlewaretoken && token()) form.csrfmiddlewaretoken.value = token();
  if (!notice) return;
  notice.hidden = true;
  if (form.csrfmiddlewaretoken && !form.closest(".topbar")) note({ refused: false });
  else sessionStorage.removeItem("unsent");
}, { capture: true });

document.addEventListener("htmx:configRequest", ({ detail }) => {
  detail.headers["X-CSRFToken"] = token() ?? "";
  delete detail.parameters.csrfmiddlewaretoken;
});

// Such an answer reloads the page, which leads through the sign-in page if need be.
document.addEventListener("htmx:beforeOnLoad", ({ detail: { xhr } }) => {
  if (!notice || xhr.status < 400 || !xhr.getResponseHeader("HX-Refresh")) return;
  note({ refused: true });
});

addEventListener("DOMContentLoaded", () => {
  const unsent = JSON.parse(sessionStorage.getItem("unsent"));
  if (!unsent) return;
  if (document.querySelector("[data-refused]")) {
    store({ ...unsent, refused: true, submitted: unsent.submitted || !unsent.refused });
    document.querySelector("[data-while-unsent]")?.removeAttribute("hidden");
    return;
  }
  const isOwn = unsent.refused && unsent.user === notice?.dataset.user;
  if (isOwn && unsent.page !== here()) return; // A one-time link leads to another page first.
  sessionStorage.removeItem("unsent");
  if (isOwn && unsent.redrawn) redraw(unsent.redrawn);
  else if (isOwn) refill(unsent);
});
