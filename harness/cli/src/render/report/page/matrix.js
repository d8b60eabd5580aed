// Draws the matrix, and hides the parts of it that a filter leaves out.

const matrix = byId("matrix");
const CAUSE_SIGNS = { toolkit: "", pair: "", platform: "◆", snapshot: "★", unexpected: "‼" };

/** Splits `items` wherever one does not continue the one before it. */
function runsOf(items, continues) {
  const runs = [];
  for (const item of items) {
    if (runs.length && continues(runs.at(-1).at(-1), item)) runs.at(-1).push(item);
    else runs.push([item]);
  }
  return runs;
}

/** Lets a narrow cell wrap a name such as `NoKernelImageForDevice` between its words. */
const breakable = (text) => text.split(/(?<=[a-z])(?=[A-Z])|(?<=_)/).flatMap((word) => [word, element("wbr")]);

const onOnePlatform = (a, b) => columns[a].platform === columns[b].platform;

function drawHead(shown) {
  const groups = runsOf(shown, onOnePlatform);
  const usual = groups.length > 1 ? usualParts(groups.map(([first]) => platformOf(first))) : [];
  const corner = element("th", { className: "corner", rowSpan: 2, scope: "col" },
    usual.length ? `Default: ${usual.join(", ")}` : "Scenarios and their variants");
  const platform = (group) => element("th", { className: "opens", colSpan: group.length, scope: "colgroup" },
    element("span", {}, ownParts(group[0], usual).join(", ") || "default"));
  const toolkit = (column, index) => {
    const { release, toolkit } = columns[column];
    return element("th", { className: index ? "" : "opens", scope: "col", title: nameOf(column) },
      release, element("small", {}, toolkit.slice(release.length)));
  };
  return element("thead", {},
    element("tr", {}, corner, groups.map(platform)),
    element("tr", { className: "toolkits" }, groups.flatMap((group) => group.map(toolkit))));
}

function describeMark({ kind, was, place }) {
  return kind ? `${CHANGES[kind].words}: it is ${was} ${place}` : "differs from what is expected";
}

function drawMark(mark) {
  const change = CHANGES[mark.kind];
  const text = CAUSE_SIGNS[mark.cause] + (change?.sign ?? "") + (mark.cause === "pair" ? ` ${change.words}` : "");
  return element("b", { className: `mark ${mark.kind ?? ""}`, role: "img", ariaLabel: describeMark(mark) }, text);
}

/** One cell for neighbouring columns that read the same. */
function drawCell(row, run, opens) {
  const { column, marks } = run[0];
  const reading = readingAt(row, column);
  // The sign says that it is a CUDA error, and a narrow cell has room only for which.
  const [outcome, ...place] = reading.text.replace(/cudaError|CUDA_ERROR_/g, "").split(/(?= at )/);
  const isOne = reading.class !== "varies";
  const words = element("span", { className: reading.class }, breakable(outcome),
    element("span", { className: isOne ? "at" : "" }, breakable(place.join(""))));
  const last = run.length > 1 ? `${columns[column].toolkit} to ` : "";
  return element("td", {
    colSpan: run.length,
    className: [`is-${reading.class}`, ...marks.map((mark) => mark.cause), opens ? "opens" : ""].join(" "),
    title: [reading.text, last + nameOf(run.at(-1).column), ...marks.map(describeMark)].join("\n"),
  }, element("div", {}, element("span", {}, marks.map(drawMark), marks.length > 0 && element("wbr"), words)));
}

function drawRow(row, isBase, view) {
  const marks = marksOf(row, view);
  const slots = view.columns.map((column, index) => ({ column, marks: marks[index] }));
  const signature = (list) => list.map(({ cause, kind }) => cause + kind).join();
  const continues = (a, b) => !view.isPair && onOnePlatform(a.column, b.column)
    && row.cells[a.column] === row.cells[b.column]
    && signature(a.marks.filter((mark) => mark.cause !== "toolkit")) === signature(b.marks);
  const runs = runsOf(slots, continues);
  const opens = (index) => !index || !onOnePlatform(runs[index - 1][0].column, runs[index][0].column);
  const name = element("th", { scope: "row" }, row.fix && element("small", {}, "fix "), isBase ? "the mistake" : row.name);
  return element("tr", {}, name, runs.map((run, index) => drawCell(row, run, opens(index))));
}

/** Leaves in `scenario.drawn` the elements that filtering and focusing need. */
function drawScenario(scenario, view) {
  const link = element("a", { href: `#${scenario.article.id}` },
    element("b", {}, scenario.title), " ", element("span", { className: "id" }, scenario.id));
  const found = element("p", { className: "found" });
  const heading = element("th", { colSpan: view.columns.length + 1, scope: "rowgroup" }, element("div", {}, link, found));
  const lines = scenario.rows.map((row, index) => drawRow(row, index === 0, view));
  const body = element("tbody", {}, element("tr", { className: "heading" }, heading), lines);
  scenario.drawn = { body, link, found, lines, hasChange: hasChange(scenario, view) };
  return body;
}

function drawMatrix(view) {
  const shown = view.columns;
  matrix.style.setProperty("--columns", shown.length);
  matrix.replaceChildren(
    element("colgroup", {}, element("col", { className: "names" }), shown.map(() => element("col"))),
    drawHead(shown),
    ...scenarios.map((scenario) => drawScenario(scenario, view)));
  matrix.parentElement.scrollLeft = 0;
}

/** Shows those of the `matches` that `state` keeps, and returns how many they are. */
function filterMatrix({ changed, pair, kind }, matches) {
  for (const scenario of scenarios) {
    const { body, found, lines, hasChange } = scenario.drawn;
    lines.forEach((line, index) => (line.hidden = Boolean(pair) && !isListed(scenario.rows[index], pair, kind)));
    const isKept = pair ? lines.some((line) => !line.hidden) : hasChange || !changed;
    body.hidden = !(isKept && matches.has(scenario));
    const [before, term, after] = matches.get(scenario) ?? [];
    found.replaceChildren(...(term ? [before, element("mark", {}, term), after] : []));
  }
  return scenarios.filter(({ drawn }) => !drawn.body.hidden).length;
}

// The head stays in view, so a row that gets the focus must be scrolled clear of it.
matrix.addEventListener("focusin", ({ target }) => {
  const covered = matrix.tHead.getBoundingClientRect().bottom - target.closest("th").getBoundingClientRect().top;
  if (covered > 0 && target.matches(":focus-visible")) matrix.parentElement.scrollTop -= covered;
});

