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
 * Wraps a function so that it does its work again only when its arguments change.
 * @template {unknown[]} Arguments
 * @template Result
 * @param {(...given: Arguments) => Result} compute
 * @returns {(...given: Arguments) => Result}
 */
export function remembered(compute) {
  /** @type {{given: Arguments, result: Result} | undefined} */
  let last;
  return (...given) => {
    if (!last || last.given.some((value, i) => value !== given[i]))
      last = { given, result: compute(...given) };
    return last.result;
  };
}

/**
 * @param {string} className
 * @param {() => void} action
 * @param {...(Node | string)} children
 */
export function makeButton(className, action, ...children) {
  const button = make("button", className, ...children);
  button.addEventListener("click", action);
  return button;
}

/**
 * Scrolls a container, and not the page, as little as shows a stretch of its content.
 * @param {Element} container
 * @param {number} top
 * @param {number} height
 */
export function scrollToShow(container, top, height) {
  const lowest = top + height - container.clientHeight;
  container.scrollTop = Math.min(top, Math.max(container.scrollTop, lowest));
}
