// Keeps what is typed into a form, in this tab's storage, until the server has saved it or the person signs out.
// Rows of entries are left to rows.js, since their buttons never leave the page.

const TYPED = "textarea, input:is(:not([type]), [type=text], [type=email], [type=url], [type=number], [type=date])";
const NEVER_KEPT = "[type=password], [type=file], [type=hidden], [readonly], [name=code], [name=terms], [hx-post] *";
const FAULT = "#content .errorlist, #content form [role=alert]";
const NAMES_ITS_FORM = /^(scope|path|key|task)=|=[0-9a-f-]{36}$/;

const storageKey = () => `drafts:${document.body.dataset.person}`;
const readDrafts = () => JSON.parse(sessionStorage.getItem(storageKey()) ?? "{}");
const keptFields = (form) => [...form.elements].filter((each) => each.name && each.matches("textarea, select, input") && !each.matches(NEVER_KEPT));
const isTick = (field) => ["checkbox", "radio"].includes(field.type);
const nameOf = (field) => (isTick(field) ? `${field.name}=${field.value}` : field.name);
const valueOf = (field) => (isTick(field) ? field.checked : field.value);
const postForms = () => [...document.querySelectorAll("#content form[method=post]")];
const beforeRefusal = new WeakMap(); // a refused form is drawn with what was typed, which is still not saved
let isSending = false;

function asDrawn(field) {
  if (isTick(field)) return field.defaultChecked;
  return field.options ? (field.querySelector("[selected]") ?? field.options[0])?.value : field.defaultValue;
}

const asSaved = (field) => beforeRefusal.get(field) ?? asDrawn(field);

// A row of the card editor is known only by its number, so a draft also holds all that the row said, entry and version included.
function rowOf(field) {
  const row = field.closest("[data-row]");
  return row && JSON.stringify(keptFields(field.form).filter((each) => row.contains(each)).map(asSaved));
}

function formKey(form) {
  const hidden = [...form.querySelectorAll("[type=hidden]")].map((each) => `${each.name}=${each.value}`);
  const address = new URL(form.getAttribute("action") ?? "", location);
  return [address.pathname + address.search, ...hidden.filter((each) => NAMES_ITS_FORM.test(each))].join(" ");
}

function setDraft(key, draft) {
  sessionStorage.setItem(storageKey(), JSON.stringify({ ...readDrafts(), [key]: draft }));
}

function keep(form, isSent) {
  const changed = keptFields(form).filter((each) => valueOf(each) !== asSaved(each));
  const fields = changed.map((each) => ({ name: nameOf(each), value: valueOf(each), drawn: asSaved(each), row: rowOf(each) }));
  // A tick alone is no work to lose, unless it was sent and refused.
  const isWorthIt = isSent ? changed.length : changed.some((each) => each.matches(TYPED));
  setDraft(formKey(form), isWorthIt ? { fields, isSent } : undefined);
}

function fieldNamed(form, name) {
  const [, rows, number] = name.match(/^(\w+)-(\d+)-/) ?? [];
  const total = form.querySelector(`[data-rows="${rows}"]`) && form.elements[`${rows}-TOTAL_FORMS`];
  while (total && Number(total.value) <= Number(number)) addRow(form.querySelector(`[data-rows="${rows}"]`));
  return keptFields(form).find((each) => nameOf(each) === name);
}

function sayKept(form, words, text = "") {
  const made = (tag, properties) => Object.assign(document.createElement(tag), properties);
  const [note, discard] = [made("p", { className: "mg-banner mg-info", role: "status" }), made("button", { type: "button" })];
  Object.assign(discard, { className: "mg-button", textContent: "Discard it" });
  discard.addEventListener("click", () => {
    setDraft(formKey(form), undefined);
    form.reset();
    form.querySelectorAll("[data-row]").forEach(showFieldsForAction);
    note.remove();
  });
  note.append(made("span", { className: "mg-text", textContent: `${words}\n${text}`.trim() }), discard);
  form.prepend(note);
}

function isOvertaken({ field, value, drawn, row }) {
  const isOffered = !field.options || [...field.options].some((each) => each.value === value);
  return !isOffered || asSaved(field) !== drawn || rowOf(field) !== row;
}

function putBack(form, { fields, isSent }) {
  const [restored, overtaken, isRefused] = [[], [], Boolean(form.querySelector(FAULT))];
  const drafted = fields.map((each) => ({ ...each, field: fieldNamed(form, each.name) })).filter((each) => each.field);
  const redrawn = drafted.filter(({ field, drawn }) => (isSent || isRefused) && asDrawn(field) !== drawn);
  if (isRefused) for (const { field, drawn } of redrawn) beforeRefusal.set(field, drawn);
  const missing = drafted.filter((each) => !redrawn.includes(each) && valueOf(each.field) !== each.value);
  const changedParts = missing.filter(isOvertaken).map(({ field }) => field.closest("[data-row]") ?? field);
  for (const { field, value } of missing) {
    if (!changedParts.some((each) => each.contains(field))) {
      field[isTick(field) ? "checked" : "value"] = value;
      restored.push(field);
    } else if (field.matches(TYPED)) overtaken.push(value);
  }
  form.querySelectorAll("[data-row]").forEach(showFieldsForAction);
  for (const field of restored) field.closest("details")?.setAttribute("open", "");
  if (overtaken.length) return sayKept(form, "This changed after you typed, so your words are not in it:", overtaken.join("\n\n"));
  if (restored.length && !isSent) sayKept(form, "This has what you typed earlier, which is not saved yet.");
  keep(form, false);
}

document.addEventListener("DOMContentLoaded", () => {
  if (document.cookie.split("; ").includes("saved=1")) setDraft(sessionStorage.getItem("sent"), undefined);
  document.cookie = "saved=; max-age=0; path=/";
  sessionStorage.removeItem("sent");
  const drafts = readDrafts();
  for (const form of postForms()) if (drafts[formKey(form)]) putBack(form, drafts[formKey(form)]);
  const fault = document.querySelector(FAULT);
  if (fault) {
    fault.closest("details")?.setAttribute("open", "");
    fault.closest(".mg-field")?.querySelector("textarea, select, input")?.focus({ preventScroll: true });
    fault.scrollIntoView({ block: "center" });
  }
});

// On Back, the browser would refill a form that has been drawn afresh, and so put old values under a new version.
for (const drawn of ["DOMContentLoaded", "htmx:afterSettle"]) {
  document.addEventListener(drawn, () => {
    for (const form of postForms()) if (!form.querySelector("[type=password]")) form.setAttribute("autocomplete", "off");
  });
}

document.addEventListener("input", ({ target }) => {
  isSending = false;
  if (postForms().includes(target.form)) keep(target.form, false);
});

document.addEventListener("submit", ({ target, defaultPrevented }) => {
  if (defaultPrevented) return;
  isSending = true;
  if (target.matches("[action$='/logout/']")) return sessionStorage.clear();
  if (!postForms().includes(target)) return;
  keep(target, true);
  sessionStorage.setItem("sent", formKey(target));
});

// The drafts end with the tab, and a page cannot tell closing from any other way of leaving.
window.addEventListener("beforeunload", (event) => {
  const boxes = postForms().flatMap(keptFields).filter((each) => each.matches("textarea"));
  if (!isSending && boxes.some((each) => each.value !== asSaved(each))) event.preventDefault();
});
