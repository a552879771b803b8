// Rows of entries or episodes. A button's reply redraws its row in place.

const unsaved = (within = document) =>
  [...within.querySelectorAll("[data-box]:not([hidden]) textarea")].filter(
    (box) => box.value !== box.defaultValue || box.closest(".mg-entry").querySelector("[role=alert]"),
  );

document.addEventListener("click", ({ target }) => {
  const row = target.closest(".mg-entry");
  if (target.matches("[data-opens]")) {
    for (const box of row.querySelectorAll("[data-box]")) box.hidden = box.dataset.box !== target.dataset.opens;
    const field = row.querySelector(`[data-box=${target.dataset.opens}] :is(textarea, select, [data-closes])`);
    if (target.value) field.value = target.value;
    field.focus();
    field.setSelectionRange?.(field.value.length, field.value.length);
    field.closest("[data-box]").scrollIntoView({ block: "nearest" });
  }
  if (target.matches("[data-closes]")) {
    const box = target.closest("[data-box]");
    box.hidden = true;
    row.querySelector(`[data-opens=${box.dataset.box}]`)?.focus();
  }
});

// Typing that has not been saved stops any other button that would redraw its row or leave the page.
document.addEventListener(
  "submit",
  (event) => {
    const row = event.target.closest(".mg-entry[id]");
    const twin = document.getElementById(`e-${row?.querySelector("[name=into]")?.value}`);
    const atRisk = row ? [row, twin].filter(Boolean).flatMap((each) => unsaved(each)) : unsaved();
    const box = atRisk.find((each) => !each.closest("[data-box]").contains(event.submitter));
    if (!box) return;
    event.preventDefault();
    event.stopPropagation();
    const warning = box.closest("[data-box]").querySelector(".mg-unmet") ?? document.createElement("p");
    Object.assign(warning, { className: "mg-unmet", textContent: "Save or cancel this first." });
    box.after(warning);
    box.focus();
  },
  true,
);
window.addEventListener("beforeunload", (event) => unsaved().length && event.preventDefault());

document.addEventListener("htmx:afterRequest", ({ detail }) => {
  if (detail.requestConfig.verb === "post") document.getElementById("unsaved").hidden = detail.successful;
});

// In a review, focus goes on to the next undecided row, so that Enter keeps one after another.
document.addEventListener("htmx:afterSettle", () => {
  const row = document.querySelector("[data-pressed]");
  if (!row) return;
  for (const each of document.querySelectorAll("[data-pressed]")) each.removeAttribute("data-pressed");
  if (document.activeElement !== document.body) return;
  const keeps = [...document.querySelectorAll(".mg-keep")];
  const following = keeps.find((each) => row.compareDocumentPosition(each) & Node.DOCUMENT_POSITION_FOLLOWING);
  const onward = following ?? keeps[0] ?? document.querySelector("#review-progress button");
  const here = row.querySelector("[data-box]:not([hidden]) textarea") ?? row.querySelector(".mg-verbs :is(button, a)");
  (row.matches("[data-review] .mg-settled") ? onward : here)?.focus();
});
