// Keeps a page current. The server renders everything, and every page works without this.
"use strict";

const LIVE_MS = 2000;
const PENDING_MS = 700;
const NOTICE_MS = 30000;

const isPending = () => document.querySelector("[data-pending]") !== null;

// Replacing it would lose what is being typed, or what is selected for copying.
function isInUse(region) {
  const selection = getSelection();
  const isEdited = (input) => input === document.activeElement || input.value !== input.defaultValue;
  return (
    [...region.querySelectorAll("input")].some(isEdited) ||
    (!selection.isCollapsed && region.contains(selection.anchorNode))
  );
}

function replace(region, newer) {
  const focused = region.contains(document.activeElement) ? document.activeElement : null;
  region.replaceWith(newer);
  if (focused) {
    const isSame = (each) => (focused.id ? each.id === focused.id : each.href === focused.href);
    [...newer.querySelectorAll("a, button")].find(isSame)?.focus({ preventScroll: true });
  }
}

function showLost(text) {
  const notice = document.getElementById("lost");
  notice.hidden = !text;
  if (notice.textContent !== text) notice.textContent = text;
}

// What an action said holds only until the crawl's state moves on, or for a short while.
function dropNotices() {
  for (const notice of document.querySelectorAll(".notice.good")) notice.remove();
}

async function refresh(isWhole) {
  const masthead = document.getElementById("masthead");
  const response = await fetch(isWhole ? location.href : masthead.dataset.source);
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  if (document.querySelector("[data-retry]")) {
    if (response.status !== 503) location.replace(location.pathname + location.search);
  } else if (response.ok) {
    showLost("");
    const hasMovedOn = masthead?.dataset.state !== page.getElementById("masthead")?.dataset.state;
    if (hasMovedOn) dropNotices();
    if (hasMovedOn && !isWhole) return refresh(true);
    for (const region of document.querySelectorAll("#masthead, [data-live], [data-awaited]")) {
      const newer = page.getElementById(region.id);
      if (newer && !newer.isEqualNode(region) && !isInUse(region)) replace(region, newer);
    }
  } else {
    showLost(`This page is out of date. ${page.querySelector(".message")?.textContent ?? ""}`);
  }
}

function schedule() {
  const isWhole = isPending() || document.querySelector("[data-live], [data-retry]") !== null;
  if (!isWhole && !document.getElementById("masthead")) return;
  setTimeout(async () => {
    if (!document.hidden) {
      await refresh(isWhole).catch(() => showLost("The console does not answer. Is `crawlproject serve` still running?"));
    }
    schedule();
  }, isPending() ? PENDING_MS : LIVE_MS);
}

addEventListener("submit", (event) => {
  const question = event.submitter?.dataset.confirm;
  if (question && !confirm(question)) event.preventDefault();
});

addEventListener("keydown", (event) => {
  const box = document.getElementById("find");
  if (box && event.key === "/" && !event.target.matches("input") && !event.ctrlKey && !event.metaKey) {
    event.preventDefault();
    box.select();
    box.focus();
  }
});

schedule();
setTimeout(dropNotices, NOTICE_MS);
