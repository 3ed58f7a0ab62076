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
 * @param {number} amount
 * @param {string[]} units Each is `factor` times the one before.
 * @param {number} factor
 * @param {number} digits
 */
function formatScaled(amount, units, factor, digits) {
  let step = 0;
  while (step < units.length - 1 && amount >= factor ** (step + 1)) step++;
  const value = amount / factor ** step;
  const rounded = value < 10 ** digits ? Number(value.toPrecision(digits)) : Math.round(value);
  return amount ? `${rounded} ${units[step]}` : "0";
}

/**
 * @param {number} nanoseconds
 * @param {number} digits
 */
export function formatDuration(nanoseconds, digits = 3) {
  return formatScaled(nanoseconds, ["ns", "µs", "ms", "s"], 1000, digits);
}

/** @param {number} bytes */
export function formatSize(bytes) {
  return formatScaled(bytes, ["B", "KiB", "MiB", "GiB"], 1024, 3);
}

/**
 * A sum of periods, in its event's unit.
 * @param {number} weight
 * @param {import("./profile.js").ProfileEvent} event
 */
export function formatWeight(weight, event) {
  const formats = { count: formatCount, nanoseconds: formatDuration, bytes: formatSize };
  return formats[event.unit](weight);
}

/**
 * @param {number} change
 * @param {(size: number) => string} format
 */
export function formatSigned(change, format) {
  return `${change < 0 ? "−" : "+"}${format(Math.abs(change))}`;
}
