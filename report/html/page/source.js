// The chosen function's source, in its own order, with each line's share beside it.

import { byId, make } from "./dom.js";
import { formatShare, formatWeight } from "./format.js";
import { foldedName, nameElement } from "./names.js";
import { shareCell, textCell } from "./table.js";

/**
 * @typedef {import("./profile.js").Profile} Profile
 * @typedef {import("./profile.js").SourceLine} SourceLine
 * @typedef {import("./measure.js").LineRow} LineRow
 * @typedef {{file: string, weight: number, rows: Map<number, LineRow>}} SampledFile
 */

const CONTEXT_LINES = 4;
const MOST_SOURCE_LINES = 200;

/** @param {SourceLine} line */
export function placeOfLine({ file, line }) {
  return `${file.slice(file.lastIndexOf("/") + 1)}:${line}`;
}

/**
 * Why none of these lines has its text, or nothing if any has.
 * @param {Profile} profile
 * @param {LineRow[]} rows
 */
export function describeMissingText({ lines, functions, binaries }, rows) {
  if (!rows.length || rows.some((row) => lines[row.line].text !== undefined)) return "";
  if (rows.some((row) => binaries[functions[row.func].binary]?.managed))
    return "A page never quotes Python source; pmrec annotate shows it";
  return lines.some((line) => line.text)
    ? "The source was not found, or these lines are not among the 500 hottest"
    : "The source files were not found; see --source-map";
}

/**
 * The files that the lines are in, hottest first.
 * @param {Profile} profile
 * @param {LineRow[]} rows
 */
function groupByFile({ lines }, rows) {
  /** @type {Map<string, SampledFile>} */
  const files = new Map();
  for (const row of rows) {
    const { file, line } = lines[row.line];
    const group = files.get(file) ?? { file, weight: 0, rows: new Map() };
    const earlier = group.rows.get(line);
    group.rows.set(line, earlier ? { ...earlier, weight: earlier.weight + row.weight } : row);
    group.weight += row.weight;
    files.set(file, group);
  }
  return [...files.values()].sort((a, b) => b.weight - a.weight);
}

/**
 * A file's sampled lines and the quoted ones around them, in order.
 * @param {Profile} profile
 * @param {SampledFile} sampled
 */
function linesToShow({ lines }, { file, rows }) {
  /** @type {Map<number, SourceLine>} */
  const shown = new Map([...rows].map(([number, row]) => [number, lines[row.line]]));
  const numbers = [...rows.keys()];
  for (const line of lines) {
    if (line.text === undefined || line.file !== file) continue;
    if (numbers.some((number) => Math.abs(number - line.line) <= CONTEXT_LINES))
      shown.set(line.line, line);
  }
  return [...shown.values()].sort((a, b) => a.line - b.line);
}

/**
 * @param {import("./measure.js").Measure} measure
 * @param {number} func
 * @param {SampledFile} sampled
 * @param {number} peak The weight of the function's hottest line.
 */
function fileSection({ tree, weight, event }, func, sampled, peak) {
  const { functions } = tree.profile;
  const shown = linesToShow(tree.profile, sampled);
  const indent = Math.min(...shown.map((line) => (line.text ? (line.indent ?? 0) : Infinity)));
  const heading = textCell("", sampled.file);
  heading.colSpan = 4;
  const rows = shown.map((line, i) => {
    const row = sampled.rows.get(line.line);
    const text = line.text ? " ".repeat((line.indent ?? 0) - indent) + line.text : "";
    const code = textCell("name code", text, line.text ?? "");
    if (row && row.func !== func)
      code.append(make("span", "faint", `  inlined: ${foldedName(functions[row.func].name)}`));
    const made = make(
      "tr",
      i && line.text !== undefined && shown[i - 1].line + 1 < line.line ? "gap" : "",
      row ? shareCell(formatShare(row.weight, weight)) : make("td"),
      make("td", "number faint", row ? formatWeight(row.weight, event) : ""),
      make("td", "number faint name", String(line.line)),
      code,
    );
    made.style.setProperty("--heat", String((row?.weight ?? 0) / peak || 0));
    return made;
  });
  return make("tbody", "", make("tr", "file", heading), ...rows);
}

/**
 * @param {import("./measure.js").Measure} measure
 * @param {number} func
 */
export function showSource(measure, func) {
  const { profile } = measure.tree;
  const all = func < 0 ? [] : measure.lines(func).sort((a, b) => b.weight - a.weight);
  byId("source-card").hidden = !all.length;
  if (!all.length) return;
  const files = groupByFile(profile, all.slice(0, MOST_SOURCE_LINES));
  const peak = Math.max(
    ...files.flatMap(({ rows }) => [...rows.values()].map((row) => row.weight)),
  );
  const cut = all.length > MOST_SOURCE_LINES ? `Its ${MOST_SOURCE_LINES} hottest lines` : "";
  byId("source-of").replaceChildren(nameElement(profile.functions[func].name));
  const missing = describeMissingText(profile, all);
  byId("source-hint").textContent = missing || cut;
  byId("source-window").hidden = Boolean(missing);
  const table = byId("source");
  for (const old of table.querySelectorAll("tbody")) old.remove();
  table.append(...files.map((file) => fileSection(measure, func, file, peak)));
  const hottest = [...table.querySelectorAll("tr")].find(
    (row) => row.style.getPropertyValue("--heat") === "1",
  );
  const scroller = byId("source-window");
  scroller.scrollTop = (hottest?.offsetTop ?? 0) - scroller.clientHeight / 2;
}
