// What the server sends. session.py, state.py and views.py make these messages.

/** @typedef {Float32Array | Float64Array} Numbers */

/**
 * @typedef {object} Axis
 * @property {string} name
 * @property {"number" | "date" | "category"} kind
 * @property {number} low
 * @property {number} high
 * @property {string[]} categories
 * @property {boolean} spread Whether points are moved a little, so that they do not hide each other.
 */

/**
 * The shown rows. Places run from 0 to 1 along each axis.
 * @typedef {object} Plane
 * @property {Axis} across
 * @property {Axis | null} up
 * @property {Axis} truth
 * @property {boolean} curve Whether the target itself runs up.
 * @property {string[]} columns
 * @property {Numbers} x
 * @property {Numbers} y
 * @property {Numbers} answers Class numbers, or places along `truth`.
 * @property {Uint8Array} test
 * @property {Int32Array} numbers
 */

/**
 * Sent whenever the data or the view of it changes.
 * @typedef {object} Scene
 * @property {Record<string, string>} sources
 * @property {{key: string, rows: number, noise: number, shape: boolean, blank: boolean}} source
 * @property {Record<string, string[]>} options
 * @property {Record<string, string>} losses
 * @property {{layers: number, units: number, shown: number, upload: number}} limits
 * @property {Record<string, {name: string, watch: string}>} presets
 * @property {string} name
 * @property {Question[]} notes
 * @property {{option: string, name: string, menu: Record<string, string> | null, value: string}[]} reading
 * @property {string[]} marks Those that the user has said mean missing.
 * @property {string[]} used
 * @property {number[]} colours For a drawing, each class's pen.
 * @property {number | null} picture The side of each row's picture.
 * @property {string[]} targets
 * @property {string} target
 * @property {string[]} classes
 * @property {string[]} pens
 * @property {string[]} inputs
 * @property {string[]} outputs
 * @property {number} train
 * @property {number} test
 * @property {Plane} plane
 */

/** @typedef {{hidden: number[]} & Record<string, any>} Choices */
/** @typedef {{layer: number, source: number, unit: number}} Weight A source of -1 is the unit's bias. */
/** @typedef {{epochs: Numbers, train: Numbers, test: Numbers | null}} Curves */
/** @typedef {{kind: string, summary: string, evidence: string, advice: string, fixes: {label: string}[]}} Finding */
/** @typedef {{text: string, option: string | null, answers: [string | null, string][]}} Question */
/** @typedef {{colour: number, curves: Curves}} Pin */
/** @typedef {{address: string, pins: Pin[]}} Memory All of it goes back to the server after a reload. */
/** @typedef {{pixels: Int8Array, guesses: Int32Array, answers: Int32Array, numbers: Int32Array}} Gallery */

/**
 * @typedef {object} Scores
 * @property {{train?: string, test?: string}} written
 * @property {number} [rows]
 * @property {Int32Array} [confusion]
 * @property {Numbers} [truth]
 * @property {Numbers} [predicted]
 */

/**
 * @typedef {object} Probe
 * @property {Weight} weight
 * @property {number} value
 * @property {number} backprop
 * @property {number} numerical
 * @property {number} step
 * @property {number[]} nearby The loss at w + h, and at w − h.
 * @property {boolean} agree
 * @property {Numbers} along
 * @property {Numbers} losses
 * @property {string} whose
 * @property {string} advice
 */

/** @typedef {{label: string, cells: (number | string)[], unit: number | null, weight: number[] | null}} Line */
/** @typedef {{along: Numbers, heights: Numbers, x: number, y: number, slope: number | null}} Bend */

/**
 * @typedef {object} Telling
 * @property {string} text
 * @property {string} formula
 * @property {string} caption
 * @property {string[]} head
 * @property {Line[]} lines
 * @property {{name: string, text: string} | null} code
 * @property {[string, number] | null} total
 * @property {Bend | null} curve
 * @property {string[]} remarks
 * @property {Int8Array | null} picture
 */

/**
 * @typedef {object} Diagram
 * @property {(Numbers | null)[]} values For each column, once the walk has reached it.
 * @property {(Numbers | null)[]} slopes
 * @property {(Numbers | null)[]} dropped
 * @property {Numbers[]} edges
 * @property {"weight" | "gradient" | "change"} meaning
 * @property {number | null} layer The layer whose edges this stage uses.
 */

/**
 * @typedef {object} Step
 * @property {{phase: string, kind: string, title: string}[]} stages
 * @property {number} stage
 * @property {number} column
 * @property {number} unit
 * @property {number} row
 * @property {string} answer
 * @property {"batch" | "training" | "test"} side
 * @property {[number, string][]} batch
 * @property {Diagram} diagram
 * @property {Telling} telling
 */

/**
 * @typedef {object} Frame
 * @property {number} seen The id of the last command that it shows the effect of.
 * @property {boolean} playing
 * @property {string} speed
 * @property {Choices} choices
 * @property {boolean} replaying Whether it is training back to where an earlier page was.
 * @property {string | null} awaited The name of a file that must be opened again.
 * @property {boolean} undo
 * @property {boolean} redo
 * @property {string | null} preset
 * @property {{name: string, changes: number[]}[]} legend For each pin, and then for this run.
 * @property {boolean} pinned Whether a pin shows this very run.
 * @property {Memory} [memory] Only when it may have changed.
 * @property {number[]} widths
 * @property {boolean} biased
 * @property {number} epoch
 * @property {number} batch
 * @property {number} batches
 * @property {{weights: Numbers[], maps: Int8Array[]}} network
 * @property {{classes?: Uint8Array, lead?: Uint8Array, wrong?: Int32Array, surface?: Numbers, gallery?: Gallery}} regions
 * @property {Curves} curves
 * @property {Scores} scores
 * @property {Finding[] | null} [findings]
 * @property {Probe | null} probe
 * @property {Step} [step]
 */

export {};
