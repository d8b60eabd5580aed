// Which cells get a mark. A cell is compared only with cells that the reader can see.

const CHANGES = {
  broke: { sign: "▼", words: "broke" },
  cured: { sign: "▲", words: "cured" },
  "fails-differently": { sign: "⇄", words: "fails differently" },
};

/** One of `KINDS`. */
const comparison = (row, from, to) => row.comparisons[row.cells[from]][row.cells[to]];

/** No mark, or one: a change, with the reading and the place that it is a change from. */
function markAgainst(row, column, cause, reading, place) {
  const kind = row.comparisons[reading][row.cells[column]];
  return kind in CHANGES ? [{ cause, kind, was: row.readings[reading].text, place }] : [];
}

function markAgainstColumn(row, column, cause, other) {
  return other === undefined ? [] : markAgainst(row, column, cause, row.cells[other], `with ${nameOf(other)}`);
}

function marksInMatrix(row, column, { columns: shown, baseline = null }) {
  const own = columns[column];
  const hasSameToolkit = (other) => columns[other].toolkit === own.toolkit;
  // A build that was not run is passed over: it must not hide a change between runs.
  const usable = (other) => shown.includes(other) && comparison(row, other, column) !== "unknown"
    && (baseline === null || (hasSameToolkit(other) && columns[other].platform === baseline));
  const before = shown.findLast((it) => it < column && columns[it].platform === own.platform && usable(it));
  const others = (baseline === null ? own.nearest : shown).filter(usable);
  // With no toolkit before it, a cell is compared with any toolkit's on another platform.
  const other = others.find(hasSameToolkit) ?? (before === undefined ? others[0] : undefined);
  const snapshot = row.snapshots[column];
  return [
    ...markAgainstColumn(row, column, "toolkit", before),
    ...markAgainstColumn(row, column, "platform", other),
    ...(snapshot === undefined ? [] : markAgainst(row, column, "snapshot", snapshot, "in its snapshot")),
    ...(row.unexpected.includes(column) ? [{ cause: "unexpected" }] : []),
  ];
}

/** The marks of each column of `view`. */
function marksOf(row, view) {
  const [from, to] = view.columns;
  if (view.isPair) return [[], markAgainstColumn(row, to, "pair", from)];
  return view.columns.map((column) => marksInMatrix(row, column, view));
}

const hasChange = (scenario, view) => scenario.rows.some((row) => marksOf(row, view).flat().length);

/** Whether a comparison lists `row`. With no kind chosen, it lists every change. */
function isListed(row, pair, kind) {
  const found = comparison(row, ...pair);
  return kind ? found === kind : found in CHANGES;
}

