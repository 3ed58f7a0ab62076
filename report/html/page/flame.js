// Draws a flame graph, root at the top, and lets the user point at boxes and zoom into them.
// The canvas is only as tall as its window: scrolling draws other rows.

import { byId, hideTooltip, oncePerFrame, prepareCanvas, showTooltip } from "./dom.js";
import { styleVariable, typed } from "./dom.js";

/**
 * @typedef {import("./flame-tree.js").Box} Box
 *
 * @typedef {object} PlacedBox
 * @property {Box} box
 * @property {number} x
 * @property {number} width
 * @property {PlacedBox | null} parent
 * @property {boolean} [isRest] It stands for this box and all its narrower siblings.
 *
 * @typedef {object} FlameStyle
 * @property {string} hint
 * @property {(box: Box) => string} label
 * @property {(box: Box) => string} colour
 * @property {(box: Box) => Node[]} tooltip
 */

const BOX_HEIGHT = 20;
const NARROWEST_BOX = 1;
const LABEL_MARGIN = 5;
const TRUNK_PART = 0.6;

export class FlameGraph {
  /** @param {(func: number) => void} onChoose Called for a box that was clicked. */
  constructor(onChoose) {
    this.canvas = typed("flame", HTMLCanvasElement);
    this.window = byId("flame-window");
    /** @type {{root: Box, style: FlameStyle} | null} */
    this.content = null;
    /** @type {number[]} The functions from the root down to the box that fills the width. */
    this.zoom = [];
    /** @type {PlacedBox[][]} */
    this.rows = [];
    this.zoomDepth = 0;

    this.window.addEventListener(
      "scroll",
      oncePerFrame(() => this.draw()),
    );
    this.canvas.addEventListener("mouseleave", hideTooltip);
    this.canvas.addEventListener("mousemove", (event) => {
      const placed = this.boxAt(event);
      if (placed && this.content) showTooltip(event, this.content.style.tooltip(placed.box));
      else hideTooltip();
    });
    this.canvas.addEventListener("click", (event) => {
      const placed = this.boxAt(event);
      if (!placed) return;
      this.zoomTo(placed);
      onChoose(placed.box.func);
    });
    byId("unzoom").addEventListener("click", () => this.zoomTo(null));
  }

  /**
   * Keeps as much of the zoom as the new boxes allow.
   * @param {Box} root
   * @param {FlameStyle} style
   */
  show(root, style) {
    const isFirst = !this.content;
    this.content = { root, style };
    this.layOut();
    if (isFirst) this.skipTrunk();
  }

  /** Scrolls past start-up code that would fill the window before the graph first branches. */
  skipTrunk() {
    const least = TRUNK_PART * this.canvas.clientWidth;
    const isTrunk = (/** @type {PlacedBox[]} */ row) => row.some(({ width }) => width > least);
    const trunkHeight = this.rows.filter(isTrunk).length * BOX_HEIGHT;
    this.window.scrollTop = trunkHeight - 0.6 * this.window.clientHeight;
    this.draw();
  }

  /** @param {PlacedBox | null} placed */
  zoomTo(placed) {
    this.zoom = [];
    for (let each = placed; each?.parent; each = each.parent) this.zoom.push(each.box.func);
    this.zoom.reverse();
    this.layOut();
    if (!placed) this.skipTrunk();
  }

  /** @param {MouseEvent} event */
  boxAt({ offsetX, offsetY }) {
    const row = this.rows[Math.floor((offsetY + this.window.scrollTop) / BOX_HEIGHT)];
    return row?.find(({ x, width, isRest }) => !isRest && offsetX >= x && offsetX < x + width);
  }

  layOut() {
    if (!this.content) return;
    const width = this.canvas.clientWidth;
    /** @type {PlacedBox} */
    let focus = { box: this.content.root, x: 0, width, parent: null };
    this.rows = [[focus]];
    for (const func of this.zoom) {
      const box = focus.box.children().find((child) => child.func === func);
      if (!box) break;
      focus = { box, x: 0, width, parent: focus };
      this.rows.push([focus]);
    }
    this.zoomDepth = this.rows.length - 1;
    const scale = width / focus.box.amounts[0].weight;
    for (let row = placeChildren([focus], scale); row.length; row = placeChildren(row, scale))
      this.rows.push(row);

    byId("unzoom").hidden = !this.zoomDepth;
    byId("zoomed").textContent = this.zoomDepth
      ? `Zoomed to ${this.content.style.label(focus.box)}`
      : this.content.style.hint;
    byId("flame-extent").style.height = `${this.rows.length * BOX_HEIGHT}px`;
    this.draw();
  }

  draw() {
    if (!this.content) return;
    const { style } = this.content;
    const tallest = parseFloat(getComputedStyle(this.window).maxHeight);
    const height = Math.min(tallest, this.rows.length * BOX_HEIGHT);
    const context = prepareCanvas(this.canvas, height);
    const top = this.window.scrollTop;
    const [muted, mutedText, boxText] = ["muted-box", "text", "box-text"].map(styleVariable);
    context.font = `11.5px ${styleVariable("mono")}`;
    context.textBaseline = "middle";
    const letterWidth = context.measureText("m").width;
    const end = Math.min(this.rows.length, Math.ceil((top + height) / BOX_HEIGHT));
    for (let depth = Math.max(0, Math.floor(top / BOX_HEIGHT)); depth < end; depth++) {
      const y = depth * BOX_HEIGHT - top;
      for (const { box, x, width, isRest } of this.rows[depth]) {
        context.globalAlpha = isRest ? 0.35 : depth < this.zoomDepth ? 0.7 : 1;
        const colour = style.colour(box);
        context.fillStyle = colour;
        context.beginPath();
        context.roundRect(x, y, Math.max(width - 1, 0.6), BOX_HEIGHT - 1, width > 6 ? 2.5 : 0);
        context.fill();
        const room = width - 2 * LABEL_MARGIN;
        const letters = Math.floor(room / letterWidth);
        if (letters < 3 || isRest) continue;
        const label = style.label(box);
        const text = label.length > letters ? `${label.slice(0, letters - 1)}…` : label;
        context.fillStyle = colour === muted ? mutedText : boxText;
        context.fillText(text, x + LABEL_MARGIN, y + BOX_HEIGHT / 2, room);
      }
    }
  }
}

/**
 * @param {PlacedBox[]} row
 * @param {number} scale Pixels for each unit of weight.
 */
function placeChildren(row, scale) {
  /** @type {PlacedBox[]} */
  const placed = [];
  for (const parent of row) {
    if (parent.isRest) continue;
    let { x } = parent;
    /** @type {PlacedBox | undefined} Left out, these would look like the parent's own time. */
    let rest;
    for (const box of parent.box.children()) {
      const width = box.amounts[0].weight * scale;
      if (width >= NARROWEST_BOX) placed.push({ box, x, width, parent });
      else (rest ??= { box, x, width: 0, parent, isRest: true }).width += width;
      x += width;
    }
    if (rest && rest.width >= NARROWEST_BOX) placed.push(rest);
  }
  return placed;
}
