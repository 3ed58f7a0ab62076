// Numbers as text, spelled as in pmrec's reports whatever the browser's language.

const COUNT_FORMAT = new Intl.NumberFormat("en-US", { maximumFractionDigits: 0 });

/** @param {number} count */
export function formatCount(count) {
  return COUNT_FORMAT.format(count);
}

/** @param {number} samples */
export function formatSamples(samples) {
  return `${formatCount(samples)} ${samples === 1 ? "sample" : "samples"}`;
}

/**
 * @param {number} part
 * @param {number} whole
 */
export function formatShare(part, whole) {
  return `${(whole ? (100 * part) / whole : 0).toFixed(2)}%`;
}

/**
 * @param {number} nanoseconds
 * @param {number} digits
 */
export function formatDuration(nanoseconds, digits = 3) {
  const units = ["ns", "µs", "ms", "s"];
  const step = Math.max(0, Math.min(3, Math.floor(Math.log10(nanoseconds) / 3)));
  const value = nanoseconds / 1000 ** step;
  const rounded = value < 10 ** digits ? Number(value.toPrecision(digits)) : Math.round(value);
  return nanoseconds ? `${rounded} ${units[step]}` : "0";
}

/**
 * A sum of periods, in its event's unit.
 * @param {number} weight
 * @param {import("./profile.js").ProfileEvent} event
 */
export function formatWeight(weight, event) {
  return event.isTime ? formatDuration(weight) : formatCount(weight);
}

/**
 * @param {number} change
 * @param {(size: number) => string} format
 */
export function formatSigned(change, format) {
  return `${change < 0 ? "−" : "+"}${format(Math.abs(change))}`;
}
