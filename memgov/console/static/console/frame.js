// The theme and the menu. This runs before the page is drawn, so that a dark page never flashes white.
const systemIsDark = matchMedia("(prefers-color-scheme: dark)");
const chosenTheme = () => localStorage.getItem("theme") ?? "auto";

function applyTheme() {
  const isDark = chosenTheme() === "auto" ? systemIsDark.matches : chosenTheme() === "dark";
  document.documentElement.classList.toggle("dark", isDark);
}
applyTheme();
systemIsDark.addEventListener("change", applyTheme);

document.addEventListener("DOMContentLoaded", () => {
  const theme = document.getElementById("theme");
  if (!theme) return;
  const here = document.querySelector(".mg-pages [aria-current]");
  if (here) here.closest(".mg-pages").scrollTop = here.offsetTop - innerHeight / 2;
  theme.value = chosenTheme();
  theme.addEventListener("change", () => {
    localStorage.setItem("theme", theme.value);
    applyTheme();
  });
});

document.addEventListener("click", ({ target }) => {
  if (!target.closest("[data-menu]")) return;
  const [menu, opener] = [document.getElementById("menu"), document.querySelector("[aria-controls=menu]")];
  const isOpen = menu.classList.toggle("mg-open");
  opener.setAttribute("aria-expanded", isOpen);
  (isOpen ? menu.querySelector("a") : opener).focus();
});
