// Replaces the page's content with a fresh copy, keeping the reader's place. It holds off while the
// page is hidden, or the reader is selecting or pressing something. Fields to type in are never replaced.
const live = document.getElementById("live");
const every = 2000;
const focusable = "a, summary, button";

// A proxy may hide from the server the address that the reader came to.
function nameServer(main) {
  for (const command of main.querySelectorAll(".command")) {
    command.textContent = command.textContent.replace(/ --server \S+$/, " --server " + (location.host.startsWith("[") ? `'${location.origin}'` : location.origin));
  }
}

function selecting() {
  const selection = getSelection();
  return !selection.isCollapsed && document.querySelector("main").contains(selection.anchorNode);
}

function inUse() {
  return document.hidden || selecting() || document.querySelector("main:active");
}

function replace(main, fresh) {
  const focused = [...main.querySelectorAll(focusable)].indexOf(document.activeElement);
  const opened = [...main.querySelectorAll("details")].map(details => details.open);
  const scrolled = [...main.querySelectorAll(".scroll")].map(box => box.scrollLeft);
  fresh.querySelectorAll("details").forEach((details, i) => details.open = opened[i] ?? details.open);
  nameServer(fresh);
  // The focus returns only to the same control, so that a key never presses another button.
  const same = focused >= 0 && fresh.querySelectorAll(focusable)[focused]?.parentNode.isEqualNode(document.activeElement.parentNode);
  const refocus = same || document.activeElement.tagName !== "BUTTON";
  main.replaceWith(fresh);
  fresh.querySelectorAll(".scroll").forEach((box, i) => box.scrollLeft = scrolled[i] ?? 0);
  if (refocus) fresh.querySelectorAll(focusable)[focused]?.focus({preventScroll: true});
}

function say(text, stale) {
  live.textContent = text;
  live.classList.toggle("stale", stale);
}

// refresh reports whether the page is to go on refreshing. An error page of ours is shown like any other.
async function refresh() {
  // Not location.href, which fetch refuses if it holds the password.
  const answer = !inUse() && await fetch(location.origin + location.pathname + location.search, {signal: AbortSignal.timeout(30000)});
  if (!answer || inUse()) {
    if (selecting()) live.textContent = "held while text is selected";
    return true;
  }
  const page = new DOMParser().parseFromString(await answer.text(), "text/html");
  const fresh = page.querySelector("main#page");
  if (!fresh) throw new Error(answer.statusText);
  const state = page.getElementById("live");
  replace(document.querySelector("main"), fresh);
  document.title = page.title;
  if (state) say(state.textContent, state.classList.contains("stale"));
  else live.remove();
  return Boolean(state);
}

async function again() {
  try {
    if (!await refresh()) return;
  } catch {
    say("no answer from the scheduler; this is the last known", true);
    document.querySelector("main").classList.add("stale");
  }
  setTimeout(again, every);
}

nameServer(document.querySelector("main"));
if (live) setTimeout(again, every);
