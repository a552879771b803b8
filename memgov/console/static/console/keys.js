// Keyboard shortcuts. An element with data-key="x" is pressed, opened or focused by that key.

const isTyping = (element) => element.matches("textarea, select, input:not([type=checkbox]), [contenteditable]");
const visible = (selector) => [...document.querySelectorAll(selector)].filter((element) => element.offsetParent);

function step(by) {
  const links = visible("[data-queue] .mg-title");
  const here = links.findIndex((link) => link.closest("li").contains(document.activeElement));
  links[Math.max(0, Math.min(links.length - 1, here + by))]?.focus();
}

function activate(key) {
  const targets = visible(`[data-key="${key}"]`).filter((element) => !element.disabled);
  // Of several tick boxes, take the first that is still empty.
  const target = targets.find((element) => !element.checked) ?? targets[0];
  if (!target) return false;
  if (target.matches("[data-focus]")) target.querySelector("textarea, select, input:not([type=hidden])")?.focus();
  else if (target.matches("input, summary")) target.click();
  else if (!document.body.dataset.leaving) {
    // A second press while the page is being left must not act on a card that nobody has seen.
    if (target.matches("a")) document.body.dataset.leaving = "yes";
    target.click();
  }
  target.closest(".mg-reveal[open] > summary")?.parentElement.querySelector("textarea, select")?.focus();
  return true;
}

const ON_THE_QUEUE = {
  j: () => step(1),
  k: () => step(-1),
  x: () => document.activeElement.closest("[data-queue] li")?.querySelector("[name=card]")?.click(),
};

document.addEventListener("keydown", (event) => {
  const { key, target } = event;
  if (key === "Enter" && (event.ctrlKey || event.metaKey) && target.form) {
    event.preventDefault();
    const buttons = (target.closest("[data-box]") ?? target.form).querySelectorAll("button:not([type=button])");
    return [...buttons].find((each) => each.form === target.form)?.click(); // a form may enclose another's button
  }
  if (key === "Escape" && isTyping(target)) {
    target.closest(".mg-reveal")?.removeAttribute("open");
    return target.blur();
  }
  if (event.ctrlKey || event.metaKey || event.altKey || event.repeat || isTyping(target)) return;
  const help = document.getElementById("shortcuts");
  if (!help || help.open || localStorage.getItem("shortcuts") === "off") return;
  if (key === "?") help.showModal();
  else if (ON_THE_QUEUE[key] && document.querySelector("[data-queue]")) ON_THE_QUEUE[key]();
  else if (!/^[a-z]$/.test(key) || !activate(key)) return;
  event.preventDefault();
});

// A double click must not cancel the first reply, which may show a token. A download leaves the page where it is.
const DOUBLE_CLICK_MS = 3000;
let pressed = {};

document.addEventListener("submit", (event) => {
  const { target, submitter, timeStamp } = event;
  if (target.method !== "post" || event.defaultPrevented) return;
  if (pressed.button === (submitter ?? target) && timeStamp < pressed.until) return event.preventDefault();
  pressed = { button: submitter ?? target, until: timeStamp + DOUBLE_CLICK_MS };
  document.body.dataset.leaving = "yes";
});
document.addEventListener("input", () => (pressed = {}));
window.addEventListener("pageshow", () => delete document.body.dataset.leaving);

document.addEventListener("DOMContentLoaded", () => {
  const box = document.getElementById("shortcuts-on");
  if (!box) return;
  box.checked = localStorage.getItem("shortcuts") !== "off";
  box.addEventListener("change", () => localStorage.setItem("shortcuts", box.checked ? "on" : "off"));
  document.querySelector("[data-shortcuts]").addEventListener("click", () => box.closest("dialog").showModal());
});
