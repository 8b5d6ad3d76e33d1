// Replaces the page's content with a fresh copy, keeping the reader's place. It holds off while
// the page is hidden, or the reader is typing or selecting.
const live = document.getElementById("live");
const every = 2000;

function inUse() {
  const typed = [...document.querySelectorAll("input")].some(input => input.value || input === document.activeElement);
  return document.hidden || typed || !getSelection().isCollapsed;
}

function replace(main, fresh) {
  const focused = [...main.querySelectorAll("a, summary, button")].indexOf(document.activeElement);
  const opened = [...main.querySelectorAll("details")].map(details => details.open);
  const scrolled = [...main.querySelectorAll(".scroll")].map(box => box.scrollLeft);
  fresh.querySelectorAll("details").forEach((details, i) => details.open = Boolean(opened[i]));
  main.replaceWith(fresh);
  fresh.querySelectorAll(".scroll").forEach((box, i) => box.scrollLeft = scrolled[i] ?? 0);
  fresh.querySelectorAll("a, summary, button")[focused]?.focus({preventScroll: true});
}

async function refresh() {
  if (inUse()) {
    live.textContent = "held while in use";
    return;
  }
  // Not location.href, which fetch refuses if it holds the password.
  const answer = await fetch(location.origin + location.pathname + location.search, {signal: AbortSignal.timeout(30000)});
  if (!answer.ok) throw new Error(answer.statusText);
  const page = new DOMParser().parseFromString(await answer.text(), "text/html");
  if (!inUse()) replace(document.querySelector("main"), page.querySelector("main"));
  document.title = page.title;
  live.textContent = "live";
  live.className = "";
}

setTimeout(async function again() {
  try {
    await refresh();
  } catch {
    live.textContent = "no answer; showing the last known";
    live.className = "stale";
  }
  setTimeout(again, every);
}, every);
