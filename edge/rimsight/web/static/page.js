// What every view shares. Views work without it, except Live and the drawing of regions.
"use strict";

document.getElementById("back")?.addEventListener("click", () => history.back());

for (const form of document.querySelectorAll("form[data-question]")) {
  form.addEventListener("submit", (event) => confirm(form.dataset.question) || event.preventDefault());
}

// A picture may have made room for a newer one since the page was made.
document.addEventListener("error", (event) => event.target.classList?.add("gone"), true);

// While the station works on something, the view follows, unless a person has begun to use it.
let isInUse = false;
for (const kind of ["input", "focusin"]) {
  document.querySelector("main").addEventListener(kind, () => (isInUse = true));
}

async function reloadWhenDone() {
  if (isInUse) return;
  try {
    const next = new DOMParser().parseFromString(await (await fetch(location.href)).text(), "text/html");
    if (!next.querySelector("[data-busy]") && !isInUse) return location.reload();
  } catch {
    // The station may be restarting.
  }
  setTimeout(reloadWhenDone, 400);
}
if (document.querySelector("[data-busy]")) setTimeout(reloadWhenDone, 400);
