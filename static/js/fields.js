// What is in a page's fields, and which field of a newly drawn page is the same one.

const SKIPPED = "[type=submit], [type=file], [name=csrfmiddlewaretoken]";

export const isBox = (field) => field.matches("[type=checkbox], [type=radio]");
export const valueOf = (field) => (isBox(field) ? field.checked : field.value);

export function fieldsIn(root) {
  return [...root.querySelectorAll("input, textarea, select")].filter((field) => !field.matches(SKIPPED));
}

export function identityOf(field) {
  // By attribute, since a field named "id" or "action" hides the form's property.
  const form = ["id", "action", "hx-post"].map((name) => field.form?.getAttribute(name));
  return JSON.stringify([...form, field.id, field.name, isBox(field) && field.value]);
}

// As if the user had just changed it, so that whatever depends on it follows.
export function announce(field) {
  for (const name of ["input", "change"]) field.dispatchEvent(new Event(name, { bubbles: true }));
}
