// The opening lines, on what stands out in the whole profile. Each leads to where it can be seen.

import { byId, make, makeButton } from "./dom.js";
import { formatWeight } from "./format.js";
import { bindArrows, setTabStop } from "./keyboard.js";
import { sumOf } from "./lanes.js";
import { realFunction, sumSites } from "./measure.js";
import { foldedName } from "./names.js";
import { placeOfLine } from "./source.js";

/**
 * @typedef {import("./profile.js").Profile} Profile
 * @typedef {import("./state.js").Store} Store
 *
 * @typedef {object} Finding
 * @property {string} label
 * @property {(Node | string)[]} text
 * @property {Partial<import("./state.js").State>} view
 */

const MOST_EVENT_FINDINGS = 5;
/** Where no function has this part of an event, none stands out. */
const NOTABLE_PART = 0.05;
/** A line is named if it has this part of its function. */
const NOTABLE_LINE_PART = 0.25;

/**
 * @param {Store} store
 * @param {Finding[]} findings
 */
export function showFindings(store, findings) {
  const buttons = findings.map(({ label, text, view }) => {
    const card = view.tab ? "extra-card" : "functions-card";
    const go = () => {
      store.go({ ...store.initial, theme: store.state.theme, ...view });
      // The card may be hidden until the next frame has been drawn.
      requestAnimationFrame(() => byId(card).scrollIntoView({ block: "nearest" }));
    };
    return makeButton("", go, make("b", "", label), make("span", "", ...text));
  });
  byId("findings").replaceChildren(...buttons.map((button) => make("li", "", button)));
  setTabStop(buttons, undefined);
  bindArrows(byId("findings"), "button", "vertical");
}

/** @param {Float64Array} weights */
function heaviest(weights) {
  return weights.reduce((best, weight, index) => (weight > weights[best] ? index : best), 0);
}

/**
 * The function that bears most of an event, and its hottest line.
 * @param {Profile} profile
 * @param {Float64Array} siteWeight
 * @param {number} frames
 */
function findHottest(profile, siteWeight, frames) {
  const { charged, line } = profile.places[frames];
  const funcs = charged.map((node) => realFunction(profile, node));
  const byFunction = new Float64Array(profile.functions.length);
  siteWeight.forEach((weight, site) => (byFunction[funcs[site]] += weight));
  const func = heaviest(byFunction);
  const byLine = new Float64Array(profile.lines.length);
  siteWeight.forEach((weight, site) => (byLine[line[site]] += funcs[site] === func ? weight : 0));
  byLine[0] = 0;
  const hot = heaviest(byLine);
  return { func, weight: byFunction[func], line: hot, lineWeight: byLine[hot], frames };
}

/**
 * @param {Profile} profile
 * @param {Store} store
 * @param {number} event
 * @returns {Finding}
 */
function describeEvent(profile, store, event) {
  const { functions, lines, places } = profile;
  const { siteWeight, event: about } = sumSites(profile, { ...store.initial, event });
  const total = sumOf(siteWeight);
  // The interpreter's own functions are the hottest in any Python program.
  const managed =
    places.length > 1 ? findHottest(profile, siteWeight, places.length - 1) : undefined;
  const { func, weight, line, lineWeight, frames } = managed?.line
    ? managed
    : findHottest(profile, siteWeight, 0);
  const percent = (/** @type {number} */ part) => `${((100 * part) / (total || 1)).toFixed(0)}%`;
  const name = make("span", "name", foldedName(functions[func].name));
  const margin = about.margin ? ` (±${formatWeight(about.margin, about)})` : "";
  const amount = formatWeight(total, about) + margin + about.suffix;
  if (!total) return { label: about.name, text: [`nothing${about.suffix}`], view: { event } };
  const text =
    weight < NOTABLE_PART * total
      ? [`${amount}, spread widely: the most is ${percent(weight)}, in `, name]
      : [`${percent(weight)} of ${amount} is in `, name];
  if (line && lineWeight >= NOTABLE_LINE_PART * weight && weight >= NOTABLE_PART * total)
    text.push(
      percent(lineWeight) === percent(weight) ? ", at " : `, and ${percent(lineWeight)} at `,
      placeOfLine(lines[line]),
    );
  if (about.warnings.length) text.push(make("span", "faint", " (see its warning)"));
  return { label: about.name, text, view: { event, frames, chosen: func } };
}

/**
 * @param {Profile} profile
 * @param {Store} store
 * @returns {Finding[]}
 */
export function findingsOfProfile(profile, store) {
  const { events, tables, overview = [] } = profile;
  const has = (/** @type {string} */ table) => tables.some(({ name }) => name === table);
  const described = [...events.keys()].filter(
    (event) => events[event].kind !== "wait" || !has("waits"),
  );
  return [
    ...overview.map(({ label, value }) => ({
      label,
      text: [value],
      view: has("threads") ? { tab: "threads" } : {},
    })),
    ...described.slice(0, MOST_EVENT_FINDINGS).map((event) => describeEvent(profile, store, event)),
    ...tables
      .filter(({ finding }) => finding)
      .map(({ title, finding, name }) => ({
        label: title,
        text: [finding.replace(/\.$/, "")],
        view: { tab: name },
      })),
  ];
}
