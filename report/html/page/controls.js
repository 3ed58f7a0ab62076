// What both kinds of page share: the heading, the theme, the search and the switches.

import { byId, make, swatch, typed, whenThereIsTime } from "./dom.js";
import { formatShare } from "./format.js";
import { wholeName } from "./names.js";
import { hideTooltip } from "./tooltip.js";

/**
 * @typedef {import("./profile.js").Profile} Profile
 * @typedef {import("./state.js").State} State
 * @typedef {import("./state.js").Store} Store
 */

/** Each checkbox's part of the state, and what else a change to it leaves without meaning. */
const CHECKBOXES = /** @type {const} */ ([
  ["invert", "invert", { zoom: /** @type {number[]} */ ([]) }],
  ["inline", "inline", { zoom: /** @type {number[]} */ ([]), chosen: -1 }],
  ["inline-rows", "inlineRows", { chosen: -1 }],
  ["before", "before", {}],
  ["lines-of-chosen", "onlyChosen", {}],
]);
const LISTS = /** @type {const} */ (["event", "frames"]);

/** @param {string} warning Its lines after the first are advice, which is folded away. */
function warningItem(warning) {
  const [first, ...advice] = warning.split("\n");
  const heading = [make("b", "", "Warning: "), first];
  if (!advice.length) return make("li", "", ...heading);
  const rest = make("div", "faint", advice.join("\n"));
  return make("li", "", make("details", "", make("summary", "", ...heading), rest));
}

/**
 * @param {string} id
 * @param {string[]} warnings
 */
export function showWarnings(id, warnings) {
  byId(id).replaceChildren(...warnings.map(warningItem));
}

/** @param {Profile} profile */
export function showHeading({ title, generator, facts, warnings, events }) {
  document.title = `${title} · pmrec`;
  byId("title").textContent = byId("title").title = title;
  byId("generator").textContent = `Made by ${generator}`;
  for (const { label, value } of facts)
    byId("facts").append(make("div", "", make("dt", "", label), make("dd", "", value)));
  showWarnings("warnings", warnings);
  for (const { name } of events) byId("event").append(make("option", "", name));
}

/** @param {Store} store */
function bindControls(store) {
  for (const [id, key, outdated] of CHECKBOXES) {
    const box = typed(id, HTMLInputElement);
    box.addEventListener("input", () => store.go({ [key]: box.checked, ...outdated }));
  }
  for (const key of LISTS) {
    const list = typed(key, HTMLSelectElement);
    list.addEventListener("input", () =>
      store.go({ [key]: list.selectedIndex, zoom: [], chosen: -1 }),
    );
  }
  const search = typed("search", HTMLInputElement);
  search.addEventListener("input", () => store.go({ search: search.value, chosen: -1 }, "search"));
  byId("theme").addEventListener("click", () => {
    store.go({ theme: document.documentElement.classList.contains("dark") ? "light" : "dark" });
  });
  addEventListener("keydown", (event) => {
    if (event.key === "/" && event.target !== search) {
      event.preventDefault();
      search.select();
      search.focus();
    } else if (event.key === "Escape") {
      // The browser would empty the search box too, which would be a second step.
      event.preventDefault();
      search.blur();
      store.go({ ...store.everything(), search: "", zoom: [], chosen: -1 });
    }
  });
}

/**
 * @param {State} state
 * @param {boolean} systemIsDark
 */
function showControls(state, systemIsDark) {
  for (const [id, key] of CHECKBOXES) typed(id, HTMLInputElement).checked = state[key];
  for (const key of LISTS) typed(key, HTMLSelectElement).selectedIndex = state[key];
  const search = typed("search", HTMLInputElement);
  if (search.value !== state.search) search.value = state.search;
  const isDark = state.theme ? state.theme === "dark" : systemIsDark;
  document.documentElement.classList.toggle("dark", isDark);
}

/**
 * Draws the page now, and again whenever the state, the window or the system's theme changes.
 * @param {Store} store
 * @param {{show(state: State): void, sketch?(state: State): void}} page `sketch` is the quick part.
 */
export function runPage(store, page) {
  const system = matchMedia("(prefers-color-scheme: dark)");
  const draw = () => {
    hideTooltip();
    showControls(store.state, system.matches);
    page.show(store.state);
  };
  const drawSoon = whenThereIsTime(draw);
  store.onChange = () => {
    page.sketch?.(store.state);
    drawSoon();
  };
  bindControls(store);
  system.addEventListener("change", drawSoon);
  addEventListener("resize", drawSoon);
  // A browser may put back what the controls held when the page was left.
  addEventListener("pageshow", () => showControls(store.state, system.matches));

  draw();
}

/**
 * Tests a name against a search: any letter case, or a /regular expression/.
 * @param {string} search
 * @returns {((name: import("./profile.js").Name) => boolean) | null} Null without a search.
 */
export function searchTest(search) {
  const query = search.trim();
  if (!query) return null;
  try {
    if (/^\/.+\/$/.test(query)) {
      const pattern = new RegExp(query.slice(1, -1));
      return (name) => [name].flat().some((text) => pattern.test(text));
    }
  } catch {
    // Not a valid expression, so it is plain text.
  }
  const lowered = query.toLowerCase();
  return (name) => [name].flat().some((text) => text.toLowerCase().includes(lowered));
}

/**
 * @param {Profile} profile
 * @param {string} search
 * @returns {boolean[] | null} By function, or null without a search.
 */
export function findMatches({ functions }, search) {
  const test = searchTest(search);
  return test && functions.map(({ name, binary }) => binary >= 0 && test(name));
}

/**
 * Says how much of a measure the search matches.
 * @param {import("./measure.js").Measure} measure
 * @param {boolean[] | null} matches
 */
export function showMatched(measure, matches) {
  const share = matches && formatShare(measure.matchedWeight(matches), measure.weight);
  byId("matched").textContent = share && `${share} matched`;
}

/**
 * @param {string} id
 * @param {{colour: string, text: string}[]} entries
 */
export function showLegend(id, entries) {
  const items = entries.map(({ colour, text }) => make("li", "", swatch(colour), text));
  byId(id).replaceChildren(...items);
}

/**
 * The first lines of a box's tooltip.
 * @param {Profile} profile
 * @param {import("./flame-tree.js").Box} box
 */
export function describeFunction({ functions, binaries }, { func, inlined }) {
  const { name, binary } = functions[func];
  const place = (inlined ? "inlined, in " : "") + (binaries[binary]?.name ?? "");
  return [make("div", "name", wholeName(name)), make("div", "faint", place)];
}
