// A button in the grid of an import's preview types its row's number into a field.
document.addEventListener("click", ({ target }) => {
  const field = document.getElementById(target.dataset.fills);
  if (!field) return;
  field.value = field.value === target.value ? "" : target.value;
  field.dispatchEvent(new Event("input", { bubbles: true }));
});
