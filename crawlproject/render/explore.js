// Finds what can be scrolled or pressed, and does that when told to. explorer.py and policy/controls.py decide.

// A page that never listens for scrolling has no need to be scrolled in steps.
let watchesScrolling = false;
let watchesHash = false;
const clickable = new WeakSet();
const {addEventListener: listen} = EventTarget.prototype;
EventTarget.prototype.addEventListener = function (type, ...rest) {
  if (type === "scroll" || type === "scrollend") watchesScrolling = true;
  else if (type === "hashchange") watchesHash = true;
  else if (type === "click" && this instanceof Element) clickable.add(this);
  return listen.call(this ?? window, type, ...rest);
};
const {observe: observeSight} = IntersectionObserver.prototype;
IntersectionObserver.prototype.observe = function (target) {
  watchesScrolling = true;
  return observeSight.call(this, target);
};

const allElements = (within = document, found = []) => {
  for (const element of within.querySelectorAll("*")) {
    found.push(element);
    if (shadowOf(element)) allElements(shadowOf(element), found);
  }
  return found;
};

// Links such as `#fees` are routes if a script follows the fragment, and no element has that name.
const bareRoutes = () => {
  if (!watchesHash && !window.onhashchange) return [];
  const names = [...document.querySelectorAll('a[href^="#"]:not([role=button], [role=tab])')].map(link => link.hash.slice(1));
  const isPlace = name => document.getElementById(name) || document.getElementsByName(name).length
    || document.querySelector(`[id$="-${CSS.escape(name)}"]`);  // sites prefix the ids in their users' text
  return [...new Set(names)].filter(name => /^!?\w[\w./=&-]*$/.test(name) && name !== "top" && !isPlace(name)).slice(0, 200);
};

// Scroll events and intersections are delivered with a frame, and frameworks draw in the next one.
const nextFrames = () => new Promise(resolve => {
  onFrame(() => onFrame(resolve));
  later(resolve, 1000);
});

const MOST_PANELS = 20, SMALLEST_PANEL = 40, STEP = 0.9;
let panels = [];
let finished = new WeakMap();  // by panel: its height when its end was reached
const isWindow = panel => panel === document.scrollingElement;
const isWatched = panel =>
  watchesScrolling || !!(panel.onscroll || (isWindow(panel) && (window.onscroll || document.onscroll)));
const overflows = panel => panel.scrollHeight > panel.clientHeight + 1;
const isPanel = element =>
  !isWindow(element) && isWatched(element) && element.clientHeight >= SMALLEST_PANEL && overflows(element) &&
  element !== document.documentElement && !element.matches("select, textarea") &&
  /auto|scroll|overlay/.test(getComputedStyle(element).overflowY);
const moveTo = (panel, top) => panel.scrollTo({top, behavior: "instant"});

const findPanels = elements => {
  const whole = document.scrollingElement;
  const inner = elements.filter(isPanel).sort((one, other) => other.clientHeight - one.clientHeight);
  panels = [...(whole && overflows(whole) ? [whole] : []), ...inner.slice(0, MOST_PANELS)];
  return panels.flatMap((panel, id) => finished.get(panel) === panel.scrollHeight ? [] : [id]);
};

const CONTROLS = "button, summary, a, input[type=button], [role=button], [role=tab], [aria-expanded], [hx-get]";
const NAMED_AS_CONTROL = /more|pag(e|in)/i;
const MOST_CONTROLS = 1000, SHORTEST_DETAILS = 40;
const controls = [], controlIds = new WeakMap();

// A link to another page is the crawl's to follow, and one to a place in this page shows nothing new.
const isLink = element => {
  const href = element.localName === "a" ? element.getAttribute("href")?.trim() : null;
  if (!href || href === "#" || href === "#!" || /^javascript:/i.test(href)) return false;
  if (href[0] !== "#" || /^#!?\//.test(href)) return true;
  return !element.matches("[role=tab], [aria-expanded]") && !!document.getElementById(href.slice(1));
};

const isControl = element => {
  if (element.localName === "summary") {  // most <details> come with their content
    return element.parentNode.textContent.trim().length - element.textContent.trim().length < SHORTEST_DETAILS;
  }
  if (element.matches(CONTROLS)) return !isLink(element);
  const listens = element.onclick || clickable.has(element);
  if (!listens && !NAMED_AS_CONTROL.test(element.getAttribute("class") + element.id)) return false;
  if (element.matches("input, select, label") || element.querySelector(CONTROLS)) return false;
  if (element.parentElement?.closest(CONTROLS) || element.textContent.length > 100) return false;
  return listens || getComputedStyle(element).cursor === "pointer";
};

const isUsable = element => !element.matches(":disabled") && element.checkVisibility({visibilityProperty: true}) &&
  !element.closest("[aria-disabled=true], [inert], .disabled");

const parentOf = element => element.parentElement ?? element.getRootNode().host;
const textOf = element => element.textContent.trim().replace(/\s+/g, " ").slice(0, 200);
const namesOf = element => ["id", "class", "role", "aria-label", "data-testid", "data-action", "rel"]
  .map(name => element.getAttribute(name) ?? "").join(" ").slice(0, 300);

const holdsList = element => [element, ...element.querySelectorAll("ul, ol, tbody, div")].slice(0, 20).some(
  ({children, localName}) => /^(ul|ol|tbody)$/.test(localName) ||
    (children.length > 2 && children[1].localName === children[2].localName));

const describeControl = element => {
  if (!controlIds.has(element)) controlIds.set(element, controls.push(new WeakRef(element)) - 1);
  const ancestors = [];
  for (let above = parentOf(element); above && above !== document.body; above = parentOf(above)) ancestors.push(above);
  const [parent = document.body, grandparent = document.body] = ancestors;
  const group = parent.childElementCount === 1 ? grandparent : parent;  // as in <ul><li><button>
  const text = element.localName === "input" ? element.value : textOf(element), isNumber = /^\d+$/.test(text);
  const attribute = name => element.getAttribute(name);
  const isOpen = element.localName === "summary" ? String(!!parent.open) : attribute("aria-expanded");
  const before = isNumber && (group.previousElementSibling ?? group.parentElement?.previousElementSibling);
  const target = element.getRootNode().getElementById(attribute("aria-controls") ?? "");
  return {
    id: controlIds.get(element),
    text,
    label: (attribute("aria-label") ?? attribute("title") ?? "").slice(0, 200),
    role: attribute("role") ?? "",
    names: `${namesOf(element)} ${element.getAttributeNames().join(" ")}`,
    surroundings: ancestors.slice(0, 3).map(namesOf).join(" "),
    region: ancestors.map(above => `${above.id} ${above.getAttribute("class") ?? ""}`).join(" ").slice(0, 2000),
    neighbours: isNumber ? [...group.children].slice(0, 30).map(textOf) : [],
    expanded: isOpen === "true" ? true : isOpen === "false" ? false : null,
    selected: element.matches("[aria-selected=true], [aria-current]:not([aria-current=false])"),
    submits: !!element.form && (element.type === "submit" || element.type === "reset"),
    toggles: element.matches("[aria-pressed], [aria-checked]"),
    opens_popup: (attribute("aria-haspopup") ?? "false") !== "false",
    in_form: !!element.closest("form"),
    in_dialog: ancestors.some(above => above.matches("dialog, [role=dialog], [role=alertdialog], [aria-modal=true]")),
    in_navigation: !!element.closest("nav, [role=navigation]"),
    follows_list: !!before && holdsList(before),
    controls_list: !!target?.matches("ul, ol, tbody, table, [role=list], [role=feed], [role=grid]"),
  };
};

Object.defineProperty(window, "__crawlproject", {value: Object.freeze({
  isBusy,
  snapshot,
  bareRoutes: () => JSON.stringify(bareRoutes()),
  departures: () => JSON.stringify([departures, forward, forwardsAtOnce, [...cookiesWritten].slice(0, 200)]),

  // `selector` is the user's choice of controls: null for any, and "" for none. JSON is the fastest way out.
  survey(selector) {
    const elements = allElements();
    const chosen = elements.filter(
      selector === null ? isControl : element => selector !== "" && element.matches(selector));
    const unfinished = findPanels(elements);
    return JSON.stringify({
      panels: unfinished,
      watched: panels.some(isWatched),
      controls: chosen.filter(isUsable).slice(0, MOST_CONTROLS).map(describeControl),
    });
  },

  jumpToEnds() {
    lastAction = "scroll";
    for (const panel of panels) {
      moveTo(panel, panel.scrollHeight);
      finished.set(panel, panel.scrollHeight);
    }
  },

  hasNews,

  async rewind() {
    lastAction = "scroll";
    for (const panel of panels) moveTo(panel, 0);
    finished = new WeakMap();
    await nextFrames();
  },

  // One screen further, or `share` of what is left if that is more. Gives [whether it moved, whether it is at its end].
  async scroll(id, share) {
    const panel = panels[id], before = panel.scrollTop, left = panel.scrollHeight - panel.clientHeight - before;
    lastAction = "scroll";
    if (!isWindow(panel)) panel.scrollIntoView({block: "nearest", behavior: "instant"});
    moveTo(panel, before + Math.max(STEP * Math.min(panel.clientHeight, innerHeight), share * left));
    const moved = panel.scrollTop > before;
    const isAtEnd = !moved || panel.scrollTop + panel.clientHeight >= panel.scrollHeight - 1;
    if (isAtEnd) finished.set(panel, panel.scrollHeight);
    await nextFrames();
    return [moved, isAtEnd];
  },

  async stepBack(id) {
    moveTo(panels[id], panels[id].scrollTop - Math.min(panels[id].clientHeight, innerHeight));
    await nextFrames();
  },

  // Some widgets act on the way down, and some on the click.
  async press(id) {
    const element = controls[id].deref();
    if (!element) return;
    lastAction = "press";
    notePressed(element);
    for (const type of ["pointerdown", "mousedown", "pointerup", "mouseup", "click"]) {
      const Kind = type.startsWith("pointer") ? PointerEvent : MouseEvent;
      element.dispatchEvent(new Kind(type, {bubbles: true, cancelable: true, composed: true, pointerType: "mouse"}));
    }
    unrecorded = true;
    await nextFrames();
  },

  record: () => JSON.stringify(record()),
})});
