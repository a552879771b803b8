// Keeps what is typed into a form, in this tab's storage, until the server has saved it or the person signs out.
// Rows of entries are left to rows.js, since their buttons never leave the page.

const TYPED = "textarea, input:is(:not([type]), [type=text], [type=email], [type=url])";
const NEVER_KEPT = "[type=password], [type=file], [type=hidden], [readonly], [name=code], [hx-post] *";
const NAMES_ITS_FORM = /^(scope|path|key|task)=|=[0-9a-f-]{36}$/;

const storageKey = () => `drafts:${document.body.dataset.person}`;
const readDrafts = () => JSON.parse(sessionStorage.getItem(storageKey()) ?? "{}");
const keptFields = (form) => [...form.elements].filter((each) => each.name && each.matches("textarea, select, input") && !each.matches(NEVER_KEPT));
const isTick = (field) => ["checkbox", "radio"].includes(field.type);
const nameOf = (field) => (isTick(field) ? `${field.name}=${field.value}` : field.name);
const valueOf = (field) => (isTick(field) ? field.checked : field.value);
const postForms = () => [...document.querySelectorAll("#content form[method=post]")];
let isSending = false;

function asDrawn(field) {
  if (isTick(field)) return field.defaultChecked;
  return field.options ? (field.querySelector("[selected]") ?? field.options[0])?.value : field.defaultValue;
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
  const changed = keptFields(form).filter((each) => valueOf(each) !== asDrawn(each));
  const fields = changed.map((each) => ({ name: nameOf(each), value: valueOf(each), drawn: asDrawn(each) }));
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

function putBack(form, { fields, isSent }) {
  const [restored, overtaken] = [[], []];
  for (const { name, value, drawn } of fields) {
    const field = fieldNamed(form, name);
    if (!field || valueOf(field) === value) continue;
    if (asDrawn(field) === drawn) {
      field[isTick(field) ? "checked" : "value"] = value;
      restored.push(field);
    } else if (!isSent && field.matches(TYPED)) overtaken.push(value); // if sent, the server has redrawn it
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
  const fault = document.querySelector("#content .errorlist, #content form [role=alert]");
  if (fault) {
    fault.closest("details")?.setAttribute("open", "");
    fault.closest(".mg-field")?.querySelector("textarea, select, input")?.focus({ preventScroll: true });
    fault.scrollIntoView({ block: "center" });
  }
});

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
  if (!isSending && boxes.some((each) => each.value !== each.defaultValue)) event.preventDefault();
});
