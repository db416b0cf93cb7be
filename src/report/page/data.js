// Unpacks what `data.rs` wrote into the page.

/**
 * Columns of places: an index into `PageData.files`, and a line or a byte offset.
 * @typedef {{file: number[], position: number[]}} Places
 */

/**
 * One way to count sizes. The arrays have an entry for each symbol.
 * @typedef {object} Measure
 * @property {string} name
 * @property {string} unit In the plural.
 * @property {number} live The total of the live symbols.
 * @property {number | null} whole The total of a linked program.
 * @property {number[]} sizes
 * @property {number[]} growth Since the old version. Empty if there is none.
 */

/**
 * A column for each field of a `ProgramSymbol`. Texts that repeat are indices into `PageData.words`.
 * @typedef {object} SymbolColumns
 * @property {string[]} name
 * @property {string[]} raw
 * @property {number[]} kind
 * @property {number[]} fate
 * @property {number[]} reason
 * @property {number[]} change
 * @property {boolean[]} isListed
 * @property {(number | null)[]} owner
 * @property {(number | null)[]} parent
 * @property {Places} definition
 * @property {Record<number, string[]>} exports
 * @property {Record<number, DeadParts>} parts
 */

/**
 * What goes from a symbol that stays.
 * @typedef {object} DeadParts
 * @property {number} size In the first measure.
 * @property {Record<string, number>} reasons How many parts go for each.
 * @property {[string, number, number][]} quotes The first few, each with its file and position.
 */

/**
 * Sorted by the symbol that they are in.
 * @typedef {object} ReferenceColumns
 * @property {number[]} count How many each symbol has.
 * @property {number[]} to
 * @property {number[]} edge
 * @property {number[]} remark
 * @property {Places} place
 * @property {Record<number, [number, number, [number, number]][]>} premises Symbol, role and place.
 */

/**
 * @typedef {object} GroupData
 * @property {string} name
 * @property {number[]} own In each measure.
 * @property {number[]} kept In each measure.
 * @property {number[]} members
 */

/**
 * One item of `whylive advise`.
 * @typedef {object} Saving
 * @property {string} title
 * @property {string} subject
 * @property {string} change With code between backticks.
 * @property {number[]} prices In each measure.
 * @property {[number, number | null, [number, number]][]} causes A symbol, what it uses, and where.
 */

/**
 * @typedef {object} PageData
 * @property {string} title
 * @property {string} level
 * @property {string[]} warnings
 * @property {string[]} unusedLabels The labels of what may be deleted from the source.
 * @property {boolean} isLowerBound Whether more may go with a symbol than references alone show.
 * @property {string[]} words
 * @property {{path: string, isBinary: boolean}[]} files
 * @property {Measure[]} measures
 * @property {SymbolColumns} symbols
 * @property {ReferenceColumns} references
 * @property {{name: string, ranksByOwnSize: boolean, groups: GroupData[]}[]} groupings
 * @property {Saving[]} advice Largest first.
 */

/**
 * @param {string} base64 JSON, compressed with gzip.
 * @returns {Promise<PageData>}
 */
function unpack(base64) {
  const text = atob(base64);
  const bytes = new Uint8Array(text.length);
  for (let at = 0; at < text.length; at++) bytes[at] = text.charCodeAt(at);
  const json = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
  return new Response(json).json();
}

export const report = await unpack(document.getElementById("data")?.textContent ?? "");
