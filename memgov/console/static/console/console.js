// Rows of the card form, and the copy button. The card page's updates are htmx attributes in its template.

const FIELDS_OF = { add: ["text", "kind", "key", "applies"], replace: ["entry", "text", "applies"], retire: ["entry"], pin: ["entry"], unpin: ["entry"] };

function showFieldsForAction(row) {
  const action = row.querySelector("[data-field=action] select");
  if (!action) return;
  for (const name of ["entry", "text", "kind", "key", "applies"]) {
    row.querySelector(`[data-field=${name}]`).hidden = !FIELDS_OF[action.value].includes(name);
  }
}

function startFromEntryText(row, option) {
  const texts = JSON.parse(document.getElementById("entry-texts").textContent);
  const box = row.querySelector("[data-field=text] textarea");
  const untouched = !box.value.trim() || Object.values(texts).includes(box.value);
  if (untouched) box.value = texts[option] ?? "";
}

function addRow(rows) {
  const total = rows.querySelector(`[name=${rows.dataset.rows}-TOTAL_FORMS]`);
  const template = rows.querySelector("template");
  template.insertAdjacentHTML("beforebegin", template.innerHTML.replaceAll("__prefix__", total.value));
  total.value = Number(total.value) + 1;
  showFieldsForAction(template.previousElementSibling);
  template.previousElementSibling.querySelector("select").focus();
}

async function copy(button) {
  const box = document.getElementById(button.dataset.copy);
  box.select();
  if (!navigator.clipboard) return; // plain HTTP has no clipboard; the text is selected for Ctrl-C
  await navigator.clipboard.writeText(box.value);
  button.textContent = "Copied";
}

document.addEventListener("DOMContentLoaded", () => document.querySelectorAll("[data-row]").forEach(showFieldsForAction));

document.addEventListener("change", ({ target }) => {
  const row = target.closest("[data-row]");
  if (row && target.closest("[data-field=action]")) showFieldsForAction(row);
  if (row && target.closest("[data-field=entry]")) startFromEntryText(row, target.value);
});

async function copyPage(link) {
  await navigator.clipboard.writeText(await (await fetch(link.href)).text());
  link.textContent = "Copied as Markdown";
}

document.addEventListener("click", (event) => {
  const { target } = event;
  // With no clipboard, the link opens the text instead.
  if (target.matches("[data-copy-page]") && navigator.clipboard) {
    event.preventDefault();
    copyPage(target).catch(() => location.assign(target.href));
  }
  if (target.matches("[data-add-row]")) addRow(target.closest("[data-rows]"));
  if (target.matches("[data-print]")) print();
  if (target.matches("[data-copy]")) copy(target);
});

// A card that is no longer this person's to see would be refused on every poll.
document.addEventListener("htmx:responseError", ({ detail }) => detail.xhr.status === 404 && location.reload());

// A toggle event does not bubble, so it is caught on the way down. It comes late, so a quick typist may be in the form.
document.addEventListener(
  "toggle",
  ({ target }) => {
    if (!target.matches(".mg-reveal[open]") || target.querySelector("form:focus-within")) return;
    target.querySelector("textarea, select")?.focus();
  },
  true,
);

// An upload names each file without its folders, so their paths go beside it. Files that hold no memory are left out.
const MEMORY_FILE = /^(?!(.*\/)?(node_modules\/|\.(?!claude\/.*\.md$|cursor\/.*\.mdc?$))).*\.(md|mdc|markdown|txt|jsonl?|ndjson|ya?ml|[ct]sv)$|(^|\/)\.cursorrules$/i;

document.addEventListener("formdata", ({ target, formData }) => {
  if (!target.matches("[data-upload]") || !target.elements.folder) return;
  const inFolder = [...target.elements.folder.files].map((file) => [file.webkitRelativePath.replace(/^[^/]*\//, ""), file]);
  const chosen = [...target.elements.files.files].map((file) => [file.name, file]);
  formData.delete("files");
  formData.delete("folder");
  for (const [path, file] of [...chosen, ...inFolder.filter(([path]) => MEMORY_FILE.test(path))]) {
    formData.append("files", file);
    formData.append("chosen_path", path);
  }
  const skipped = inFolder.map(([path]) => path).filter((path) => !MEMORY_FILE.test(path));
  formData.append("skipped_count", skipped.length);
  formData.append("skipped", skipped.slice(0, 20).join(", ") + (skipped.length > 20 ? ", and more" : ""));
});

// Unfold would write a chosen file's name into the nearest text field.
document.addEventListener("change", (event) => event.target.type === "file" && event.stopPropagation(), true);
