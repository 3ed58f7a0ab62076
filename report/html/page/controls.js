// What both kinds of page share: the heading, the theme, the search and the flame graph's switches.

import { byId, make, oncePerFrame, swatch, typed } from "./dom.js";
import { formatShare } from "./format.js";

/** @typedef {import("./profile.js").Profile} Profile */

/** @param {string} warning Its lines after the first are advice, which is folded away. */
function warningItem(warning) {
  const [first, ...advice] = warning.split("\n");
  const heading = [make("b", "", "Warning: "), first];
  if (!advice.length) return make("li", "", ...heading);
  const rest = make("div", "faint", advice.join("\n"));
  return make("li", "", make("details", "", make("summary", "", ...heading), rest));
}

/** @param {Profile} profile */
export function showHeading({ title, generator, facts, warnings, events }) {
  document.title = `${title} · pmrec`;
  byId("title").textContent = byId("title").title = title;
  byId("generator").textContent = `Made by ${generator}`;
  for (const { label, value } of facts)
    byId("facts").append(make("div", "", make("dt", "", label), make("dd", "", value)));
  byId("warnings").append(...warnings.map(warningItem));
  for (const { name } of events) byId("event").append(make("option", "", name));
}

/** @param {() => void} redraw Also called when the window changes size. */
export function followTheme(redraw) {
  const system = matchMedia("(prefers-color-scheme: dark)");
  const { classList } = document.documentElement;
  classList.toggle("dark", system.matches);
  system.addEventListener("change", () => {
    classList.toggle("dark", system.matches);
    redraw();
  });
  byId("theme").addEventListener("click", () => {
    classList.toggle("dark");
    redraw();
  });
  addEventListener("resize", oncePerFrame(redraw));
}

/** @param {string} id */
export function isChecked(id) {
  return typed(id, HTMLInputElement).checked;
}

export function chosenEvent() {
  return typed("event", HTMLSelectElement).selectedIndex;
}

/**
 * @param {string[]} ids
 * @param {() => void} action
 */
export function onInput(ids, action) {
  for (const id of ids) byId(id).addEventListener("input", action);
}

/** Tests a name against the search box: any letter case, or a /regular expression/. */
export function searchTest() {
  const query = typed("search", HTMLInputElement).value;
  if (!query) return null;
  try {
    if (/^\/.+\/$/.test(query)) {
      const pattern = new RegExp(query.slice(1, -1));
      return (/** @type {string} */ name) => pattern.test(name);
    }
  } catch {
    // Not a valid expression, so it is plain text.
  }
  const lowered = query.toLowerCase();
  return (/** @type {string} */ name) => name.toLowerCase().includes(lowered);
}

/**
 * Says how much of a measure the search matches.
 * @param {import("./measure.js").Measure} measure
 * @returns {boolean[] | null} By function, or null without a search.
 */
export function applySearch(measure) {
  const test = searchTest();
  const matches = test && measure.tree.profile.functions.map(({ name }) => test(name));
  const share = matches && formatShare(measure.matchedWeight(matches), measure.weight);
  byId("matched").textContent = share && `${share} matched`;
  return matches;
}

/** @param {() => void} reset What Escape does, besides emptying the search. */
export function bindKeys(reset) {
  const search = typed("search", HTMLInputElement);
  addEventListener("keydown", (event) => {
    if (event.key === "/" && event.target !== search) {
      event.preventDefault();
      search.select();
      search.focus();
    } else if (event.key === "Escape") {
      search.value = "";
      search.blur();
      reset();
    }
  });
}

/** @param {{colour: string, text: string}[]} entries */
export function showLegend(entries) {
  const items = entries.map(({ colour, text }) => make("li", "", swatch(colour), text));
  byId("legend").replaceChildren(...items);
}

/**
 * The first lines of a box's tooltip.
 * @param {Profile} profile
 * @param {import("./flame-tree.js").Box} box
 */
export function describeFunction({ functions, binaries }, { func, inlined }) {
  const { name, binary } = functions[func];
  const place = (inlined ? "inlined, in " : "") + (binaries[binary]?.name ?? "");
  return [make("div", "name", name), make("div", "faint", place)];
}
