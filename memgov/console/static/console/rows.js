// The rows of My memory and of a review. A button's reply redraws its row in place.

document.addEventListener("click", ({ target }) => {
  const row = target.closest(".mg-entry");
  if (target.matches("[data-opens]")) {
    for (const box of row.querySelectorAll("[data-box]")) box.hidden = box.dataset.box !== target.dataset.opens;
    row.querySelector(`[data-box=${target.dataset.opens}] :is(textarea, select)`).focus();
  }
  if (target.matches("[data-closes]")) {
    const box = target.closest("[data-box]");
    box.hidden = true;
    row.querySelector(`[data-opens=${box.dataset.box}]`).focus();
  }
});

document.addEventListener("htmx:afterRequest", ({ detail }) => {
  if (detail.requestConfig.verb === "post") document.getElementById("unsaved").hidden = detail.successful;
});

// In a review, focus goes on to the next undecided row, so that Enter keeps one after another.
document.addEventListener("htmx:afterSettle", () => {
  const row = document.querySelector("[data-pressed]");
  if (!row) return;
  for (const each of document.querySelectorAll("[data-pressed]")) each.removeAttribute("data-pressed");
  if (document.activeElement !== document.body) return;
  const rows = [...document.querySelectorAll(".mg-entry")];
  const following = rows.slice(rows.indexOf(row) + 1).find((each) => each.querySelector(".mg-keep"));
  const onward = row.matches("[data-review] .mg-settled") && following;
  const open = row.querySelector("[data-box]:not([hidden]) textarea");
  (open || (onward || row).querySelector(".mg-verbs :is(button, a)"))?.focus();
});
