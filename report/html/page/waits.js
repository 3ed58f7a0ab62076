// Says what threads waited for and who woke them: for a single wait, and for the selection.

import { byId, make, makeButton } from "./dom.js";
import { formatDuration, formatShare } from "./format.js";
import { sumSites } from "./measure.js";
import { foldedName, wholeName } from "./names.js";

/**
 * @typedef {import("./profile.js").Profile} Profile
 * @typedef {import("./profile.js").Reason} Reason
 * @typedef {import("./state.js").State} State
 */

/** @param {import("./profile.js").Name} value A sort key's. */
export function isKnown(value) {
  return value !== "-" && value !== "[unknown]";
}

/** @param {Profile} profile */
export function waitEvent({ events }) {
  return events.findIndex(({ kind }) => kind === "wait");
}

/**
 * The slices that cover a stretch of time.
 * @param {Profile} profile
 * @param {number} startNs
 * @param {number} endNs
 */
export function slicesOf(profile, startNs, endNs) {
  const [from, last] = [startNs, Math.max(startNs, endNs - 1)]
    .map((time) => Math.floor((time - profile.startNs) / profile.sliceNs) || 0)
    .map((slice) => Math.max(0, Math.min(profile.slices.length - 1, slice)));
  return { from, to: last + 1 };
}

/**
 * The changes that select a single wait, and so show its stack.
 * @param {Profile} profile
 * @param {number} wait
 * @returns {Partial<State>}
 */
export function selectWait(profile, wait) {
  const { thread, startNs, endNs } = profile.waits[wait];
  const range = slicesOf(profile, startNs, endNs);
  return { wait, thread, pid: -1, ...range, event: waitEvent(profile), zoom: [], chosen: -1 };
}

/**
 * The selected waits, added up by some of their keys, largest first.
 * @param {Profile} profile
 * @param {State} state
 * @param {string[]} keys
 */
export function sumReasons(profile, state, keys) {
  const { siteWeight, siteSamples } = sumSites(profile, { ...state, event: waitEvent(profile) });
  const names = profile.reasons.map((reason) =>
    keys.map((key) => wholeName(reason[key])).join("\n"),
  );
  /** @type {Map<string, {reason: Reason, weight: number, samples: number}>} */
  const rows = new Map();
  let blocked = 0;
  profile.sites.reason.forEach((id, site) => {
    if (id < 0 || !siteWeight[site]) return;
    const row = rows.get(names[id]) ?? { reason: profile.reasons[id], weight: 0, samples: 0 };
    row.weight += siteWeight[site];
    row.samples += siteSamples[site];
    blocked += siteWeight[site];
    rows.set(names[id], row);
  });
  return { rows: [...rows.values()].sort((a, b) => b.weight - a.weight), blocked };
}

/**
 * @param {string} before
 * @param {import("./profile.js").Name} value
 */
function clause(before, value) {
  return isKnown(value) ? [before, make("span", "name", foldedName(value))] : [];
}

/**
 * The rest of a sentence that starts with how long the wait was.
 * @param {Reason} reason
 * @param {Node} [wakerNode] Stands for the waker's name.
 */
function describeReason({ origin, syscall, lock, waker, waker_origin: wakerOrigin }, wakerNode) {
  const wait = [
    ...clause(" in ", origin),
    ...clause(", calling ", syscall),
    ...clause(", on ", lock),
  ];
  /** @type {Record<string, string | undefined>} */
  const endings = {
    "[timer]": ", until a timer ended it",
    "[interrupt]": ", until an interrupt ended it",
    "[still waiting]": ", and still waiting when the trace ended",
  };
  if (!isKnown(waker)) return [...wait, "; the waker was not recorded"];
  if (Object.hasOwn(endings, wholeName(waker))) return [...wait, endings[wholeName(waker)] ?? ""];
  return [
    ...wait,
    ", woken by ",
    wakerNode ?? make("b", "", wholeName(waker)),
    ...clause(" from ", wakerOrigin),
  ];
}

/**
 * @param {Profile} profile
 * @param {number} wait
 * @param {Node} [wakerNode]
 */
export function describeWait({ waits, reasons }, wait, wakerNode) {
  const { startNs, endNs, isPartial, reason } = waits[wait];
  const length = `${isPartial ? "over " : ""}${formatDuration(endNs - startNs)}`;
  return ["Blocked for ", make("b", "", length), ...describeReason(reasons[reason], wakerNode)];
}

/**
 * A button that shows what a wait's waker did meanwhile.
 * @param {Profile} profile
 * @param {import("./state.js").Store} store
 */
function wakerButton({ waits, threads }, store) {
  const { waker } = waits[store.state.wait];
  if (waker < 0) return undefined;
  const follow = () => {
    byId("timeline").focus({ preventScroll: true });
    store.go({ thread: waker, wait: -1, event: 0, tab: "profile", zoom: [], chosen: -1 });
  };
  const button = makeButton("link", follow, `${threads[waker].name} ${threads[waker].id}`);
  button.title = "Show what it did meanwhile";
  return button;
}

/**
 * The line under the timeline.
 * @param {Profile} profile
 * @param {import("./state.js").Store} store
 */
export function showSelectedWaits(profile, store) {
  const { state } = store;
  const line = byId("waited");
  line.replaceChildren();
  if (!profile.reasons.length) return;
  if (state.wait >= 0)
    return line.append(...describeWait(profile, state.wait, wakerButton(profile, store)));
  if (store.selectsEverything())
    return line.append(
      make("span", "faint", "A selection also shows why it waited, and who woke it"),
    );
  const keys = Object.keys(profile.reasons[0]).filter((key) => key !== "comm");
  const { rows, blocked } = sumReasons(profile, state, keys);
  if (!rows.length) return line.append(make("span", "faint", "Nothing selected was blocked"));
  const share = make("b", "", formatShare(rows[0].weight, blocked));
  line.append(
    share,
    ` of the ${formatDuration(blocked)} blocked was`,
    ...describeReason(rows[0].reason),
  );
}
