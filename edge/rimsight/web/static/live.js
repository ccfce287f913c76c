// Keeps the live view current, and covers it as soon as it may not be.
"use strict";

const POLL_MS = 400;
const LOST_MS = 3000;
const OLD_SECONDS = 60;
const live = document.getElementById("live");
const versions = new URLSearchParams();
let heardAt = performance.now();

function ago(seconds) {
  if (seconds < 60) return `${seconds} s`;
  return seconds < 3600 ? `${Math.floor(seconds / 60)} min` : `${Math.floor(seconds / 3600)} h`;
}

async function replace(name, html) {
  const next = document.createElement("template");
  next.innerHTML = html; // escaped by the station's templates
  // Decoded beforehand, or the frame would blink.
  const pictures = [...next.content.querySelectorAll("image, img")].map((each) => {
    const picture = new Image();
    picture.src = each.getAttribute("href") ?? each.getAttribute("src");
    return picture.decode();
  });
  await Promise.allSettled(pictures);
  document.getElementById(name).replaceChildren(next.content);
}

// A tap needs its target to stay until the finger lifts.
let pressedAt = -Infinity;
live.addEventListener("pointerdown", () => (pressedAt = performance.now()));

async function poll() {
  const askedAt = performance.now();
  try {
    const answer = await fetch(`/live.json?${versions}`, { signal: AbortSignal.timeout(LOST_MS) });
    if (answer.redirected) return location.assign("/login");
    const { sections, age } = await answer.json();
    await new Promise((resume) => setTimeout(resume, pressedAt + 300 - performance.now()));
    for (const [name, section] of Object.entries(sections)) {
      await replace(name, section.html);
      versions.set(name, section.version);
    }
    document.getElementById("age")?.replaceChildren(age < 2 ? "just now" : `${ago(age)} ago`);
    live.classList.toggle("old", age >= OLD_SECONDS);
    heardAt = askedAt;
    live.dataset.link = "up";
  } catch {
    // The watch below says so.
  }
  setTimeout(poll, POLL_MS);
}

function watch() {
  const silence = performance.now() - heardAt;
  if (silence > LOST_MS) {
    live.dataset.link = "lost";
    document.getElementById("lost-for").textContent = `Trying again, for ${ago(Math.round(silence / 1000))} now.`;
  }
}

setInterval(watch, 250);
// A hidden tab's timers sleep, and so do those of a page that Back returns to.
document.addEventListener("visibilitychange", () => (live.dataset.link = "starting"));
poll();
