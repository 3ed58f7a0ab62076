// The one tooltip. It describes what is under the mouse or the keyboard's cursor on a canvas, and
// goes whenever that may have moved.

import { byId } from "./dom.js";

/** @typedef {{x: number, y: number, lines: Node[]}} Tip The place is in the canvas. */

export function hideTooltip() {
  byId("tooltip").hidden = true;
}

/**
 * @param {HTMLElement} canvas
 * @param {Tip | undefined} tip
 */
function showTooltip(canvas, tip) {
  if (!tip) return hideTooltip();
  const tooltip = byId("tooltip");
  const corner = canvas.getBoundingClientRect();
  const [x, y] = [corner.left + tip.x, corner.top + tip.y];
  tooltip.replaceChildren(...tip.lines);
  tooltip.hidden = false;
  tooltip.style.left = "0";
  const { clientWidth, clientHeight } = document.documentElement;
  const fitsBelow = y + 18 + tooltip.offsetHeight < clientHeight;
  tooltip.style.left = `${Math.min(x + 14, clientWidth - tooltip.offsetWidth - 8)}px`;
  tooltip.style.top = `${fitsBelow ? y + 18 : y - tooltip.offsetHeight - 10}px`;
}

export class Pointing {
  /**
   * @param {HTMLElement} canvas
   * @param {(x: number, y: number) => Tip | undefined} atMouse
   * @param {() => Tip | undefined} atCursor
   * @param {() => void} onSwitch Called when the cursor comes or goes.
   */
  constructor(canvas, atMouse, atCursor, onSwitch) {
    this.canvas = canvas;
    this.atCursor = atCursor;
    this.hasCursor = false;
    this.hasMouse = false;
    const useKeys = (/** @type {boolean} */ hasCursor) => {
      if (hasCursor === this.hasCursor) return;
      this.hasCursor = hasCursor;
      hideTooltip();
      onSwitch();
      this.refresh();
    };
    canvas.addEventListener("mousemove", ({ offsetX, offsetY }) => {
      useKeys(false);
      this.hasMouse = true;
      showTooltip(canvas, atMouse(offsetX, offsetY));
    });
    canvas.addEventListener("mouseleave", () => this.leave());
    canvas.addEventListener("focus", () => useKeys(canvas.matches(":focus-visible")));
    canvas.addEventListener("keydown", () => useKeys(true));
    canvas.addEventListener("blur", () => useKeys(false));
    addEventListener("scroll", () => (this.hasCursor ? this.refresh() : this.leave()), true);
  }

  /** The mouse has left the canvas, or the canvas has moved away under it. */
  leave() {
    if (this.hasMouse && !this.hasCursor) hideTooltip();
    this.hasMouse = false;
  }

  /** Call it after drawing, which has hidden the tooltip. */
  refresh() {
    if (this.hasCursor) showTooltip(this.canvas, this.atCursor());
  }
}
