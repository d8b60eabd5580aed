// Finds scenarios by anything that their articles say.

/** How many characters an excerpt has on each side of what was found. */
const AROUND = 50;

const LEAST_CLAUSE = 13;

const folded = (text) => text.toLowerCase().replace(/\s+/g, " ").trim();

/** The id and the title are the first two. */
function linesOf({ article, rows }) {
  const parts = [...article.querySelectorAll("[data-search]")];
  const texts = [
    ...parts.flatMap((part) => (part.tagName === "PRE" ? part.textContent.split("\n") : [part.textContent])),
    ...rows.flatMap((row) => [row.name, ...row.readings.map((reading) => reading.text)]),
  ];
  return texts.map((text) => ({ text: text.replace(/\s+/g, " ").trim(), folded: folded(text) }));
}

/** The part of `line` around `term`, as the text before it, the term, and the text after. */
function excerpt(line, term) {
  const start = line.folded.indexOf(term);
  const end = start + term.length;
  const before = start > AROUND ? `…${line.text.slice(start - AROUND, start)}` : line.text.slice(0, start);
  const after = line.text.slice(end, end + AROUND) + (line.text.length > end + AROUND ? "…" : "");
  return [before, line.text.slice(start, end), after];
}

/**
 * The scenarios that match, each with an excerpt unless its id or its title shows why. They match
 * the whole phrase; if none does, its last clause or another; and if none does that, every word.
 */
function find(text) {
  const phrase = folded(text).replace(/^"(.+)"$/, "$1");
  if (!phrase) return new Map(scenarios.map((scenario) => [scenario, null]));
  const having = (terms) => scenarios.flatMap((scenario) => {
    scenario.lines ??= linesOf(scenario);
    const lines = terms.map((term) => scenario.lines.find((line) => line.folded.includes(term)));
    if (!lines.every(Boolean)) return [];
    const hidden = lines.findIndex((line) => !scenario.lines.slice(0, 2).includes(line));
    return [[scenario, hidden < 0 ? null : excerpt(lines[hidden], terms[hidden])]];
  });
  // A program puts its own words before an error's, as in "RuntimeError: CUDA error: …". A short
  // clause, such as those two, would match too much.
  const clauses = phrase.split(": ").filter((it) => it.length >= LEAST_CLAUSE).reverse();
  for (const terms of [[phrase], ...clauses.map((it) => [it]), phrase.split(" ")]) {
    const found = having(terms);
    if (found.length) return new Map(found);
  }
  return new Map();
}
