// Runs in a page before its own scripts. It tells whether the page is still at work, and then what it shows.
(() => {
  // The browser has no network, so these would only fail slowly.
  for (const name of ["RTCPeerConnection", "webkitRTCPeerConnection", "WebTransport"]) delete window[name];

  const departures = [];  // [method, URL]
  const depart = (method, url) => {
    try {
      if (url && departures.length < 1000) departures.push([method, new URL(url, document.baseURI).href]);
    } catch {}
  };
  window.open = url => (depart("GET", url), null);
  if (window !== top) return;

  // Stopped here, a navigation leaves the page to go on loading.
  window.navigation?.addEventListener("navigate", event => {
    depart(event.formData ? "POST" : "GET", event.destination.url);
    if (!event.destination.sameDocument && event.cancelable) event.preventDefault();
  });

  let changed = false;
  const observer = new MutationObserver(() => { changed = true; });
  const observe = root => observer.observe(
    root, {subtree: true, childList: true, characterData: true, attributeFilter: ["href", "src"]});
  observe(document);

  const shadows = new WeakMap();  // closed ones too
  const {attachShadow} = Element.prototype;
  Element.prototype.attachShadow = function (options) {
    const root = attachShadow.call(this, options);
    shadows.set(this, root);
    observe(root);
    return root;
  };

  // Short timers count as work. Those set by a chain of timers do not, since clocks and carousels never end.
  const LONGEST_TIMER = 2500, LONGEST_CHAIN = 3;
  const {setTimeout: later, clearTimeout: cancel} = window;
  const timers = new Set();
  let chain = 0;
  window.setTimeout = (action, delay, ...rest) => {
    if (typeof action !== "function") return later(action, delay, ...rest);
    const link = chain + 1;
    const id = later(() => {
      timers.delete(id);
      chain = link;
      try { action.apply(window, rest); } finally { chain = 0; }
    }, delay);
    if (link <= LONGEST_CHAIN && !(delay > LONGEST_TIMER)) timers.add(id);
    return id;
  };
  window.clearTimeout = id => { timers.delete(id); cancel(id); };

  // Copies the tree as it is shown, with shadow trees in place of their hosts' children. The copy runs nothing.
  const flatten = () => {
    const inert = document.implementation.createHTMLDocument();
    const root = inert.importNode(document.documentElement, false);
    const waiting = [[document.documentElement, root]];
    while (waiting.length) {
      const [node, copy] = waiting.pop();
      const slotted = node instanceof HTMLSlotElement ? node.assignedNodes() : [];
      for (const child of slotted.length ? slotted : (shadows.get(node) ?? node.shadowRoot ?? node).childNodes) {
        if (child.nodeType === Node.TEXT_NODE || child.nodeType === Node.CDATA_SECTION_NODE) {
          if (node.localName !== "noscript") copy.append(child.data);
        } else if (child.nodeType === Node.ELEMENT_NODE) {
          waiting.push([child, copy.appendChild(inert.importNode(child, child.localName === "template"))]);
        }
      }
    }
    return root;
  };

  Object.defineProperty(window, "__crawlproject", {value: Object.freeze({
    async isBusy(milliseconds) {
      await new Promise(resolve => later(resolve, milliseconds));
      const busy = changed || timers.size > 0 || document.readyState !== "complete";
      changed = false;
      return busy;
    },
    scroll(toEnd) {
      const before = scrollY;
      scrollTo({top: toEnd ? document.scrollingElement?.scrollHeight : 0, behavior: "instant"});
      return scrollY !== before;
    },
    snapshot(url, mostCharacters) {
      const root = flatten();
      // A router may have moved the page, and relative links with it.
      if (location.href.split("#")[0] !== url.split("#")[0]) {
        const base = root.ownerDocument.createElement("base");
        base.setAttribute("href", document.baseURI);
        (root.querySelector("head") ?? root).prepend(base);
      }
      const html = "<!doctype html>" + root.outerHTML;
      return [html.length > mostCharacters ? null : html, departures];
    },
  })});
})();
