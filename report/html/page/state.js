// Everything that the user has chosen, in one place. It is mirrored in the address after the "#",
// so that a link or a reload gives the same view and Back undoes a step. Controls only change the
// state, and the whole page, those controls included, is drawn from it.

/**
 * @typedef {object} State
 * @property {number} event
 * @property {number} thread -1 for all.
 * @property {number} pid -1 for all.
 * @property {number} from The first slice.
 * @property {number} to The slice after the last.
 * @property {number} wait The single wait that was picked, or -1.
 * @property {string} tab "profile", or the name of another view's table.
 * @property {number} frames An index in FRAME_KINDS.
 * @property {boolean} invert
 * @property {boolean} inline Whether the flame graph has inlined calls.
 * @property {boolean} inlineRows Whether the table of functions has.
 * @property {boolean} before In a comparison, whether widths are from before.
 * @property {string} search
 * @property {number[]} zoom The functions from the root down to the box that fills the width.
 * @property {number} chosen A function, or -1 to follow the hottest.
 * @property {boolean} inlineCalls Whether it was chosen among inlined calls.
 * @property {boolean} onlyChosen Whether the hot lines are those of that function alone.
 * @property {Record<string, string>} sort By table: a column's index, with "-" for descending.
 * @property {string} theme "light", "dark", or "" to follow the system.
 *
 * @typedef {import("./profile.js").Profile} Profile
 */

/**
 * How a part of the state is spelled in the address. `read` gives undefined for nonsense.
 * @template Value
 * @typedef {{initial: Value, write(value: Value): string, read(text: string): Value | undefined}} Field
 */

export const FRAME_KINDS = ["all", "native", "managed"];

/** @type {(initial: boolean) => Field<boolean>} */
const flagField = (initial) => ({
  initial,
  write: (value) => (value ? "1" : "0"),
  read: (text) => text === "1",
});

/** @type {(initial: number, end: number) => Field<number>} */
const indexField = (initial, end) => ({
  initial,
  write: String,
  read: (text) => (/^\d+$/.test(text) && Number(text) < end ? Number(text) : undefined),
});

/** @type {(names: string[]) => Field<number>} */
const namedField = (names) => ({
  initial: 0,
  // Two events can have one name.
  write: (index) => (names.indexOf(names[index]) === index ? names[index] : String(index)),
  read: (text) =>
    names.includes(text) ? names.indexOf(text) : indexField(0, names.length).read(text),
});

/** @type {(words: string[]) => Field<string>} */
const wordField = (words) => ({
  initial: words[0],
  write: String,
  read: (text) => words.find((word) => word === text),
});

/**
 * @param {Profile} profile
 * @returns {{[Key in keyof State]: Field<State[Key]>}}
 */
function stateFields(profile) {
  const sliceCount = profile.slices.length;
  return {
    tab: wordField(["profile", ...profile.tables.map(({ name }) => name)]),
    event: namedField(profile.events.map(({ name }) => name)),
    thread: indexField(-1, profile.threads.length),
    pid: indexField(-1, 2 ** 32),
    from: indexField(0, sliceCount),
    to: indexField(sliceCount, sliceCount),
    wait: indexField(-1, profile.waits.length),
    frames: namedField(FRAME_KINDS.slice(0, profile.places.length)),
    invert: flagField(false),
    inline: flagField(true),
    inlineRows: flagField(Boolean(profile.inlinedAtFirst)),
    before: flagField(false),
    search: { initial: "", write: String, read: String },
    zoom: {
      initial: [],
      write: (path) => path.join("."),
      read: (text) => text.split(".").map(Number),
    },
    chosen: indexField(-1, profile.functions.length),
    inlineCalls: flagField(false),
    onlyChosen: flagField(false),
    sort: {
      initial: {},
      write: (orders) => Object.entries(orders).flat().join("."),
      read: (text) =>
        Object.fromEntries([...text.matchAll(/(\w+)\.(-?\d+)/g)].map((m) => m.slice(1))),
    },
    theme: wordField(["", "light", "dark"]),
  };
}

export class Store {
  /** @param {Profile} profile */
  constructor(profile) {
    /** @type {[string, Field<unknown>][]} */
    this.fields = Object.entries(stateFields(profile));
    this.initial = this.parse("");
    /** @type {Readonly<State>} */
    this.state = this.parse(location.hash);
    this.onChange = () => {};
    /** The kind of the last step, while another of its kind would only continue it. */
    this.step = "";
    this.isPreview = false;
    addEventListener("popstate", () => {
      this.step = "";
      this.change(this.parse(location.hash), false);
    });
  }

  /** @param {string} hash */
  parse(hash) {
    const given = new URLSearchParams(hash.slice(1));
    const entries = this.fields.map(([key, { initial, read }]) => {
      const text = given.get(key);
      return [key, (text ? read(text) : undefined) ?? initial];
    });
    const state = /** @type {State} */ (Object.fromEntries(entries));
    return { ...state, from: Math.max(0, Math.min(state.from, state.to - 1)), to: state.to || 1 };
  }

  hash() {
    const given = new URLSearchParams();
    for (const [key, { initial, write }] of this.fields) {
      const text = write(this.state[/** @type {keyof State} */ (key)]);
      if (text !== write(initial)) given.set(key, text);
    }
    return `#${given}`;
  }

  /**
   * @param {Partial<State>} changes
   * @param {boolean} isPreview
   */
  change(changes, isPreview) {
    this.state = { ...this.state, ...changes };
    this.isPreview = isPreview;
    this.onChange();
  }

  /** @param {"pushState" | "replaceState"} how */
  mirror(how) {
    if (this.hash() === (location.hash || "#")) return false;
    try {
      history[how](null, "", this.hash());
    } catch {
      // A sandboxed frame has no history. The page works without.
    }
    return true;
  }

  /**
   * Takes a step that Back undoes.
   * @param {Partial<State>} changes
   * @param {string} step Steps of one kind in a row, such as the letters of a search, are one.
   */
  go(changes, step = "") {
    this.change(changes, false);
    if (this.mirror(step && step === this.step ? "replaceState" : "pushState")) this.step = step;
  }

  /**
   * Shows a step that is still under way, such as a drag. go() ends it.
   * @param {Partial<State>} changes
   */
  preview(changes) {
    this.change(changes, true);
  }

  /**
   * Drops what drawing has found to be gone, so that it does not return later.
   * @param {Partial<State>} changes
   */
  amend(changes) {
    if (this.isPreview) return;
    this.state = { ...this.state, ...changes };
    this.mirror("replaceState");
  }

  /** The changes that select every thread and all the time. */
  everything() {
    const { thread, pid, from, to, wait } = this.initial;
    return { thread, pid, from, to, wait };
  }

  selectsEverything() {
    const { thread, pid, from, to } = this.state;
    return thread < 0 && pid < 0 && to - from === this.initial.to;
  }
}
