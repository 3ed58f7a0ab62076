// Colours. Each binary has a hue, and the hottest ones have the warmest.

import { styleVariable } from "./dom.js";

const BINARY_HUES = [22, 205, 44, 160, 345, 95, 185, 235];
const KERNEL_HUE = 272;
const MARKED_HUE = 46;
const SLOWER_HUE = 6;
const FASTER_HUE = 213;

/** @param {string} text A number from -1 to 1 that stays the same for a name. */
function scatter(text) {
  let hash = 0;
  for (let i = 0; i < text.length; i++) hash = Math.imul(hash ^ text.charCodeAt(i), 0x9e3779b1);
  return hash / 2 ** 31;
}

/** Holds the colours of the theme that was in force when it was made. */
export class Palette {
  /**
   * @param {import("./profile.js").Profile} profile
   * @param {number[]} ranking Binaries, hottest first.
   */
  constructor(profile, ranking) {
    this.profile = profile;
    this.saturation = Number(styleVariable("box-saturation"));
    this.lightness = Number(styleVariable("box-lightness"));
    this.fade = Number(styleVariable("box-fade"));
    this.muted = styleVariable("muted-box");
    this.hues = profile.binaries.map(() => KERNEL_HUE);
    ranking
      .filter((binary) => !profile.binaries[binary].kernel)
      .forEach((binary, rank) => (this.hues[binary] = BINARY_HUES[rank % BINARY_HUES.length]));
  }

  /**
   * @param {number} hue
   * @param {number} lighter
   */
  shade(hue, lighter = 0) {
    return `hsl(${hue} ${this.saturation}% ${this.lightness + lighter}%)`;
  }

  /** @param {number} binary */
  ofBinary(binary) {
    return this.shade(this.hues[binary]);
  }

  /** @param {number} func */
  ofFunction(func) {
    const { name, binary } = this.profile.functions[func];
    if (binary < 0) return this.muted;
    const offset = scatter(name);
    return this.shade(this.hues[binary] + 8 * offset, 3 * offset);
  }

  /** For a match of the search, where hues mean change. */
  marked() {
    return this.shade(MARKED_HUE);
  }

  /** @param {number} change From -1, much faster, to 1, much slower. */
  ofChange(change) {
    return this.shade(change > 0 ? SLOWER_HUE : FASTER_HUE, this.fade * (0.7 - Math.abs(change)));
  }
}
