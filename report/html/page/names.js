// Shows long names so that their end, where the method stands, is the last part to go. pmrec has
// folded their template arguments already.

import { make } from "./dom.js";

/** @typedef {import("./profile.js").Name} Name */

/** @param {Name} name */
export function wholeName(name) {
  return typeof name === "string" ? name : name[0];
}

/** @param {Name} name */
export function foldedName(name) {
  return typeof name === "string" ? name : name[1];
}

/** What follows a scope, but is no method: a lambda, or what a compiler or a file's name adds. */
const NO_METHOD = /^(\{|\$_|operator\(\)|\d|(isra|part|cold|constprop|lto_priv|llvm|so|func\d+)\b)/;

/**
 * Splits a name before its method, which follows "::" or, in Python and Go, a dot.
 * @param {string} text
 */
function splitScope(text) {
  let start = 0;
  for (let i = 0, depth = 0; i < text.length; i++) {
    const after = i + (text[i] === "." ? 1 : text.startsWith("::", i) ? 2 : 0);
    if ("<({[".includes(text[i])) depth++;
    else if (">)}]".includes(text[i])) depth = Math.max(0, depth - 1);
    else if (!depth && after > i && after < text.length && !NO_METHOD.test(text.slice(after)))
      start = after;
  }
  return [text.slice(0, start), text.slice(start)];
}

/**
 * The most telling part of a name that fits.
 * @param {Name} name
 * @param {(text: string) => boolean} fits
 * @param {number} letters How many of the narrowest letters would.
 */
export function fitName(name, fits, letters) {
  const [scope, method] = splitScope(foldedName(name));
  const [, innermost] = splitScope(scope);
  const choices = [
    wholeName(name),
    foldedName(name),
    `…${innermost}${method}`,
    `…${method}`,
    method,
  ];
  const whole = choices.find((text) => text.length <= letters && fits(text));
  if (whole) return whole;
  const characters = [...method].slice(0, letters - 1);
  while (characters.length && !fits(`${characters.join("")}…`)) characters.pop();
  return `${characters.join("")}…`;
}

/**
 * A name whose scope shrinks first. Pointing at it shows the whole.
 * @param {Name} name
 */
export function nameElement(name) {
  const [scope, method] = splitScope(foldedName(name));
  const made = make("span", "name split", make("span", "scope", scope), make("span", "", method));
  made.title = wholeName(name);
  return made;
}
