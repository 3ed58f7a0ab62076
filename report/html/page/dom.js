// Small helpers over the document. Names from a profile only ever become text nodes.

/**
 * The element with an id, which must be of the given class.
 * @template {HTMLElement} T
 * @param {string} id
 * @param {new () => T} type
 * @returns {T}
 */
export function typed(id, type) {
  const found = document.getElementById(id);
  if (!(found instanceof type)) throw new Error(`the page lacks #${id}`);
  return found;
}

/** @param {string} id */
export function byId(id) {
  return typed(id, HTMLElement);
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string} className
 * @param {...(Node | string)} children
 */
export function make(tag, className = "", ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children);
  return made;
}

/** @param {string} colour */
export function swatch(colour) {
  const made = make("i", "swatch");
  made.style.background = colour;
  return made;
}

/** @param {string} name A variable of the style sheet, without its dashes. */
export function styleVariable(name) {
  return getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
}

/**
 * Clears a canvas and sizes it for the screen's density. Drawing is then in CSS pixels.
 * @param {HTMLCanvasElement} canvas
 * @param {number} height
 */
export function prepareCanvas(canvas, height) {
  canvas.style.height = `${height}px`;
  canvas.width = Math.round(canvas.clientWidth * devicePixelRatio);
  canvas.height = Math.round(height * devicePixelRatio);
  const context = canvas.getContext("2d");
  if (!context) throw new Error("this browser cannot draw on a canvas");
  context.scale(devicePixelRatio, devicePixelRatio);
  return context;
}

/**
 * Wraps an action so that many calls before the next frame run it once.
 * @param {() => void} action
 */
export function oncePerFrame(action) {
  let waiting = false;
  return () => {
    if (waiting) return;
    waiting = true;
    requestAnimationFrame(() => {
      waiting = false;
      action();
    });
  };
}

/**
 * Like oncePerFrame, but an action that has proved slow waits for a pause in the calls, so that
 * dragging and typing stay smooth on a large profile.
 * @param {() => void} action
 */
export function whenThereIsTime(action) {
  const SLOW_MS = 60;
  let tookMs = 0;
  let timer = 0;
  const timed = () => {
    const start = performance.now();
    action();
    tookMs = performance.now() - start;
    document.body.removeAttribute("aria-busy");
  };
  const soon = oncePerFrame(timed);
  return () => {
    clearTimeout(timer);
    document.body.setAttribute("aria-busy", "true");
    if (tookMs < SLOW_MS) soon();
    else timer = setTimeout(timed, 2 * SLOW_MS);
  };
}

/**
 * @param {MouseEvent} event
 * @param {Node[]} lines
 */
export function showTooltip(event, lines) {
  const tooltip = byId("tooltip");
  tooltip.replaceChildren(...lines);
  tooltip.hidden = false;
  tooltip.style.left = "0";
  const { clientWidth, clientHeight } = document.documentElement;
  const below = event.clientY + 18;
  const fitsBelow = below + tooltip.offsetHeight < clientHeight;
  tooltip.style.left = `${Math.min(event.clientX + 14, clientWidth - tooltip.offsetWidth - 8)}px`;
  tooltip.style.top = `${fitsBelow ? below : event.clientY - tooltip.offsetHeight - 10}px`;
}

export function hideTooltip() {
  byId("tooltip").hidden = true;
}
