// Makes a list one stop for Tab, within which the arrow keys move.

/**
 * Makes one of the items the stop.
 * @param {HTMLElement[]} items
 * @param {HTMLElement | undefined} stop By default the first.
 */
export function setTabStop(items, stop) {
  for (const item of items) item.tabIndex = item === (stop ?? items[0]) ? 0 : -1;
}

/**
 * @param {HTMLElement} container
 * @param {string} selector Finds the items, which may change.
 * @param {"vertical" | "horizontal"} direction
 */
export function bindArrows(container, selector, direction) {
  const PAGE = 10;
  /** @type {Record<string, number | undefined>} */
  const steps = {
    ...(direction === "vertical"
      ? { ArrowUp: -1, ArrowDown: 1, PageUp: -PAGE, PageDown: PAGE }
      : { ArrowLeft: -1, ArrowRight: 1 }),
    Home: -Infinity,
    End: Infinity,
  };
  const findItems = () =>
    [...container.querySelectorAll(selector)].flatMap((item) =>
      item instanceof HTMLElement && item.offsetParent ? [item] : [],
    );
  container.addEventListener("focusin", ({ target }) => {
    const items = findItems();
    const focused = items.find((item) => item === target);
    if (focused) setTabStop(items, focused);
  });
  container.addEventListener("keydown", (event) => {
    const step = isShortcut(event) ? undefined : steps[event.key];
    if (step === undefined) return;
    event.preventDefault();
    const items = findItems();
    const index = items.findIndex((item) => item === event.target);
    items[Math.max(0, Math.min(items.length - 1, index + step))]?.focus();
  });
}

/** @param {KeyboardEvent} event Such as Alt and the left arrow, which is the browser's Back. */
export function isShortcut(event) {
  return event.altKey || event.metaKey;
}
