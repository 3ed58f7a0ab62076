// Colours. Each binary has a hue, and the hottest ones have the warmest.

import { styleVariable } from "./dom.js";
import { wholeName } from "./names.js";

/** @typedef {[number, number]} Tone A hue, and how much of the theme's saturation suits it. */

/** @type {Tone[]} */
const BINARY_TONES = [
  [24, 1],
  [207, 0.9],
  [46, 0.9],
  [152, 0.5],
  [342, 0.8],
  [88, 0.5],
  [182, 0.5],
];
/** Further binaries have the same hues again, with this much saturation. */
const FAINT_STRENGTH = 0.3;
/** @type {Record<"kernel" | "managed" | "marked" | "slower" | "faster" | "mixed", Tone>} */
const TONES = {
  kernel: [262, 0.7],
  managed: [140, 0.6],
  marked: [46, 1],
  slower: [6, 1],
  faster: [213, 1],
  mixed: [285, 0.7],
};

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
   * @param {boolean} mixesFrames Then interpreted code has one hue, to stand out from the rest.
   */
  constructor(profile, ranking, mixesFrames) {
    this.profile = profile;
    this.saturation = Number(styleVariable("box-saturation"));
    this.lightness = Number(styleVariable("box-lightness"));
    this.fade = Number(styleVariable("box-fade"));
    this.muted = styleVariable("muted-box");
    this.tones = profile.binaries.map(({ kernel }) => (kernel ? TONES.kernel : TONES.managed));
    const tones = BINARY_TONES.filter(
      ([hue]) => !mixesFrames || Math.abs(hue - TONES.managed[0]) > 55,
    );
    ranking
      .filter(
        (id) => !profile.binaries[id].kernel && !(mixesFrames && profile.binaries[id].managed),
      )
      .forEach(
        (binary, rank) =>
          (this.tones[binary] = tones[rank] ?? [tones[rank % tones.length][0], FAINT_STRENGTH]),
      );
  }

  /**
   * @param {Tone} tone
   * @param {number} lighter
   */
  shade([hue, strength], lighter = 0) {
    return `hsl(${hue} ${this.saturation * strength}% ${this.lightness + lighter}%)`;
  }

  /** @param {number} binary */
  ofBinary(binary) {
    return this.shade(this.tones[binary]);
  }

  /**
   * @param {number} func
   * @param {boolean} inlined
   */
  ofFunction(func, inlined) {
    const { name, binary } = this.profile.functions[func];
    if (binary < 0) return this.muted;
    const offset = scatter(wholeName(name));
    const [hue, strength] = this.tones[binary];
    return this.shade([hue + 6 * offset, strength], 3 * offset + (inlined ? this.fade / 1.6 : 0));
  }

  /** For a match of the search, where hues mean change. */
  marked() {
    return this.shade(TONES.marked);
  }

  /**
   * @param {"slower" | "faster" | "mixed"} direction
   * @param {number} strength From 0 to 1.
   */
  ofChange(direction, strength) {
    return this.shade(TONES[direction], this.fade * (0.7 - strength));
  }
}
