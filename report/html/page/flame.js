// Draws a flame graph, root at the top, and lets the user point at boxes and zoom into them.
// The canvas is only as tall as its window: scrolling draws other rows.

import { byId, oncePerFrame, prepareCanvas, scrollToShow, styleVariable, typed } from "./dom.js";
import { isShortcut } from "./keyboard.js";
import { fitName, foldedName } from "./names.js";
import { Pointing } from "./tooltip.js";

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
 * @property {(box: Box) => import("./profile.js").Name} label
 * @property {(box: Box) => string} colour
 * @property {(box: Box) => Node[]} tooltip
 */

const BOX_HEIGHT = 20;
const NARROWEST_BOX = 1;
const LABEL_MARGIN = 5;
const TRUNK_PART = 0.6;
/** The window ends this many rows below the last box that is wide enough for a name. */
const ROWS_BELOW_NAMES = 4;
const NAMED_WIDTH = 40;

/**
 * The functions from the root down to a box.
 * @param {PlacedBox} placed
 */
function pathOf(placed) {
  const path = [];
  for (let each = placed; each.parent; each = each.parent) path.push(each.box.func);
  return path.reverse();
}

export class FlameGraph {
  /**
   * @param {import("./state.js").Store} store
   * @param {(box: Box) => Partial<import("./state.js").State>} choose What else a click changes.
   */
  constructor(store, choose) {
    this.store = store;
    this.choose = choose;
    this.canvas = typed("flame", HTMLCanvasElement);
    this.window = byId("flame-window");
    /** @type {FlameStyle | null} */
    this.style = null;
    /** @type {PlacedBox[][]} */
    this.rows = [];
    this.zoomDepth = 0;
    /** @type {number[]} The path of the box that the keyboard is on. */
    this.cursor = [];
    /** Which graph was drawn last. The scroll position lasts as long as that. */
    this.drawn = "";

    this.pointing = new Pointing(
      this.canvas,
      (x, y) => this.tip(this.boxAt(x, y), x, y),
      () => this.tipAtCursor(),
      () => this.draw(),
    );
    this.window.addEventListener(
      "scroll",
      oncePerFrame(() => this.draw()),
    );
    this.canvas.addEventListener("click", ({ offsetX, offsetY }) =>
      this.zoomTo(this.boxAt(offsetX, offsetY)),
    );
    this.canvas.addEventListener("keydown", (event) => this.press(event));
    byId("unzoom").addEventListener("click", () => {
      this.canvas.focus({ preventScroll: true });
      store.go({ zoom: [] });
    });
  }

  /**
   * @param {Box} root
   * @param {FlameStyle} style
   */
  show(root, style) {
    const { zoom, event, invert, inline, frames } = this.store.state;
    this.style = style;
    const focus = this.layOut(root, zoom);
    if (this.zoomDepth < zoom.length) this.store.amend({ zoom: pathOf(focus) });
    byId("unzoom").hidden = !this.zoomDepth;
    byId("zoomed").textContent = this.zoomDepth
      ? `Zoomed to ${foldedName(style.label(focus.box))}`
      : style.hint;
    byId("flame-extent").style.height = `${this.rows.length * BOX_HEIGHT}px`;
    const named = this.rows.findLastIndex((row) => row.some(({ width }) => width >= NAMED_WIDTH));
    const rowsInWindow = Math.min(this.rows.length, named + 1 + ROWS_BELOW_NAMES);
    this.window.style.height = `${rowsInWindow * BOX_HEIGHT}px`;
    const drawing = [event, invert, inline, frames, pathOf(focus)].join();
    if (drawing !== this.drawn) this.scrollToFocus(focus, named + 1);
    this.drawn = drawing;
    this.draw();
    this.pointing.refresh();
  }

  /** A graph that is hidden loses its scroll position. */
  forget() {
    this.drawn = "";
  }

  /**
   * Without a zoom, scrolls past start-up code that would fill the window before the first branch.
   * @param {PlacedBox} focus
   * @param {number} namedRows
   */
  scrollToFocus(focus, namedRows) {
    const rowsInWindow = Math.floor(this.window.clientHeight / BOX_HEIGHT);
    if (this.zoomDepth) {
      this.cursor = pathOf(focus);
      scrollToShow(this.window, this.zoomDepth * BOX_HEIGHT, (rowsInWindow >> 1) * BOX_HEIGHT);
      return;
    }
    const least = TRUNK_PART * this.canvas.clientWidth;
    const trunk = this.rows.flatMap((row) => row.filter(({ width }) => width > least));
    const pastTrunk = trunk.length - Math.floor(TRUNK_PART * rowsInWindow);
    const first = Math.max(0, Math.min(pastTrunk, namedRows - rowsInWindow));
    this.window.scrollTop = first * BOX_HEIGHT;
    this.cursor = trunk.length ? pathOf(trunk[Math.min(first, trunk.length - 1)]) : [];
  }

  /** @param {PlacedBox | null | undefined} placed */
  zoomTo(placed) {
    if (placed) this.store.go({ zoom: pathOf(placed), ...this.choose(placed.box) });
  }

  /**
   * @param {number} x
   * @param {number} y
   */
  boxAt(x, y) {
    const row = this.rows[Math.floor((y + this.window.scrollTop) / BOX_HEIGHT)];
    return row?.find((placed) => !placed.isRest && x >= placed.x && x < placed.x + placed.width);
  }

  /** As far along the cursor's path as there are boxes. */
  findCursor() {
    let [placed] = this.rows[0];
    let depth = 0;
    for (const func of this.cursor) {
      const above = placed;
      const next = this.rows[depth + 1]?.find(
        ({ parent, box, isRest }) => parent === above && box.func === func && !isRest,
      );
      if (!next) break;
      [placed, depth] = [next, depth + 1];
    }
    return { placed, depth };
  }

  /**
   * @param {PlacedBox | undefined} placed
   * @param {number} x
   * @param {number} y
   */
  tip(placed, x, y) {
    return placed && this.style ? { x, y, lines: this.style.tooltip(placed.box) } : undefined;
  }

  tipAtCursor() {
    const { placed, depth } = this.findCursor();
    return this.tip(placed, placed.x, (depth + 0.5) * BOX_HEIGHT - this.window.scrollTop);
  }

  /** @param {KeyboardEvent} event */
  press(event) {
    const { placed, depth } = this.findCursor();
    const row = this.rows[depth].filter(({ isRest }) => !isRest);
    /** @param {PlacedBox | null | undefined} next */
    const move = (next) => {
      this.cursor = pathOf(next ?? placed);
      scrollToShow(this.window, this.cursor.length * BOX_HEIGHT, BOX_HEIGHT);
      this.draw();
      this.pointing.refresh();
    };
    /** @type {Record<string, (() => void) | undefined>} */
    const actions = {
      ArrowLeft: () => move(row[row.indexOf(placed) - 1]),
      ArrowRight: () => move(row[row.indexOf(placed) + 1]),
      ArrowUp: () => move(placed.parent),
      ArrowDown: () =>
        move(this.rows[depth + 1]?.find((each) => each.parent === placed && !each.isRest)),
      Enter: () => this.zoomTo(placed),
      Backspace: () => this.zoomTo(this.rows[this.zoomDepth][0].parent),
    };
    const action = isShortcut(event) ? undefined : actions[event.key];
    if (!action) return;
    event.preventDefault();
    action();
  }

  /**
   * Follows as much of the zoom as there are boxes for, and returns the box that fills the width.
   * @param {Box} root
   * @param {number[]} zoom
   */
  layOut(root, zoom) {
    const width = this.canvas.clientWidth;
    /** @type {PlacedBox} */
    let focus = { box: root, x: 0, width, parent: null };
    this.rows = [[focus]];
    for (const func of zoom) {
      const box = focus.box.children().find((child) => child.func === func);
      if (!box) break;
      focus = { box, x: 0, width, parent: focus };
      this.rows.push([focus]);
    }
    this.zoomDepth = this.rows.length - 1;
    const scale = width / focus.box.amounts[0].weight;
    for (let row = placeChildren([focus], scale); row.length; row = placeChildren(row, scale))
      this.rows.push(row);
    return focus;
  }

  draw() {
    const { style } = this;
    if (!style) return;
    const height = this.window.clientHeight;
    const context = prepareCanvas(this.canvas, height);
    const top = this.window.scrollTop;
    const [muted, plainText, boxText] = ["muted-box", "text", "box-text"].map(styleVariable);
    const cursor = this.pointing.hasCursor ? this.findCursor().placed : null;
    context.font = `11.5px ${styleVariable("mono")}`;
    context.textBaseline = "middle";
    context.strokeStyle = plainText;
    context.lineWidth = 2;
    const letterWidth = context.measureText("m").width;
    const end = Math.min(this.rows.length, Math.ceil((top + height) / BOX_HEIGHT));
    for (let depth = Math.max(0, Math.floor(top / BOX_HEIGHT)); depth < end; depth++) {
      const y = depth * BOX_HEIGHT - top;
      for (const placed of this.rows[depth]) {
        const { box, x, width, isRest } = placed;
        // The boxes above a zoom are not drawn to scale, and so lose their colour.
        const colour = depth < this.zoomDepth ? muted : style.colour(box);
        context.globalAlpha = isRest ? 0.35 : 1;
        context.fillStyle = colour;
        context.beginPath();
        context.roundRect(x, y, Math.max(width - 1, 0.6), BOX_HEIGHT - 1, width > 6 ? 2.5 : 0);
        context.fill();
        if (placed === cursor) context.strokeRect(x + 1, y + 1, width - 3, BOX_HEIGHT - 3);
        const room = width - 2 * LABEL_MARGIN;
        const letters = Math.floor(room / letterWidth);
        if (letters < 3 || isRest) continue;
        const fits = (/** @type {string} */ text) => context.measureText(text).width <= room + 1;
        context.fillStyle = colour === muted ? plainText : boxText;
        context.fillText(
          fitName(style.label(box), fits, letters),
          x + LABEL_MARGIN,
          y + BOX_HEIGHT / 2,
        );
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
