// The controls above the matrix, and the messages about what they leave to show.

const KIND_WORDS = { same: "the same", unknown: "not measured in both" };
const allColumns = columns.map((_, column) => column);
const byPlatform = runsOf(allColumns, onOnePlatform);

const countBadge = (count, title) => element("small", { className: "count", title }, String(count));

function drawTabs(update) {
  byId("tabs").append(...views.tabs.map((view) => {
    const { key, label } = view;
    const changes = scenarios.filter((scenario) => hasChange(scenario, view)).length;
    const onclick = () => update({ tab: key, chosen: [], pair: null });
    return element("button", { value: key, onclick }, label[0].toUpperCase() + label.slice(1),
      countBadge(changes, "Scenarios with a change in this view"));
  }));
}

function drawChooser(update) {
  const boxes = allColumns.map((column) => element("input", { type: "checkbox", value: column, ariaLabel: nameOf(column) }));
  const choose = () => update({ tab: null, pair: null, chosen: allColumns.filter((column) => boxes[column].checked) });
  const toggle = (group) => {
    const wanted = !group.every((column) => boxes[column].checked);
    for (const column of group) boxes[column].checked = wanted;
    choose();
  };
  byId("chooser").append(...byPlatform.map((group) => element("div", {},
    element("button", { onclick: () => toggle(group), title: "Show or hide all of these" }, platformOf(group[0]).join(", ")),
    element("div", {}, group.map((column) => element("label", {}, boxes[column], columns[column].toolkit))))));
  byId("chooser").addEventListener("change", choose);
}

function drawComparison(update) {
  const selects = [byId("from"), byId("to")];
  const pair = () => selects.map((select) => Number(select.value));
  const usual = usualParts(platforms);
  const option = (column) => element("option", { value: column },
    [columns[column].toolkit, ...ownParts(column, usual)].join(", "));
  for (const select of selects) {
    select.append(...allColumns.map(option));
    select.onchange = () => update({ pair: pair() });
  }
  byId("swap").onclick = () => update({ pair: pair().reverse() });
  byId("kinds").append(...["", ...KINDS].map((kind) => element("button",
    { value: kind, onclick: () => update({ kind: kind || null }) },
    kind in CHANGES && element("b", { className: `mark ${kind}` }, CHANGES[kind].sign),
    CHANGES[kind]?.words ?? KIND_WORDS[kind] ?? "All changes", countBadge(0, "Variants"))));
}

const differs = (pair) => scenarios.some(({ rows }) => rows.some((row) => isListed(row, pair, null)));

/**
 * The first column in view, with the next that has its toolkit, or else with its platform's last.
 * If those two do not differ, any two that do, and by preference two in view.
 */
function likelyPair(shown) {
  const [first, ...rest] = shown.length > 1 ? shown : allColumns;
  const alike = rest.find((column) => columns[column].toolkit === columns[first].toolkit);
  const usual = [first, alike ?? rest.findLast((column) => onOnePlatform(first, column)) ?? rest[0]];
  const pairs = [shown, allColumns].flatMap((list) => list.flatMap((a, at) => list.slice(at + 1).map((b) => [a, b])));
  const withinToolkit = pairs.filter(([a, b]) => shown.includes(a) && shown.includes(b) && columns[a].toolkit === columns[b].toolkit);
  return [usual, ...withinToolkit, ...pairs].find(differs) ?? usual;
}

/** `update` takes the parts of the state to change, and `current` gives the state. */
function drawControls(update, current) {
  drawTabs(update);
  drawChooser(update);
  drawComparison(update);
  byId("search").oninput = ({ target }) => update({ search: target.value }, { isTyping: true });
  byId("changed").onchange = ({ target }) => update({ changed: target.checked });
  byId("compare").onclick = () => update({ pair: current().pair ? null : likelyPair(viewOf(current()).columns), kind: null });
  byId("compare").hidden = byId("open-chooser").hidden = columns.length < 2;
  byId("unknown").querySelector("button").onclick = () => update({}, { replace: true });
}

function showComparison({ pair, kind }, matches) {
  [byId("from").value, byId("to").value] = pair;
  const rows = [...matches.keys()].flatMap((scenario) => scenario.rows);
  for (const button of byId("kinds").children) {
    button.ariaPressed = button.value === (kind ?? "");
    button.querySelector(".count").textContent = rows.filter((row) => isListed(row, pair, button.value)).length;
  }
}

function showControls(state, matches, count) {
  const { search, changed, tab, pair, unknown } = state;
  const shown = viewOf(state).columns;
  if (byId("search").value !== search) byId("search").value = search;
  byId("changed").checked = changed;
  byId("shown").value = `${count} of ${scenarios.length}`;
  for (const button of byId("tabs").children) button.ariaPressed = !pair && button.value === tab;
  for (const box of byId("chooser").querySelectorAll("input")) box.checked = shown.includes(Number(box.value));
  byId("open-chooser").classList.toggle("chosen", !pair && !tab);
  byId("compare").ariaPressed = Boolean(pair);
  byId("comparison").hidden = !pair;
  document.body.classList.toggle("comparing", Boolean(pair));
  if (pair) showComparison(state, matches);
  byId("unknown").hidden = !unknown.length;
  byId("unknown").firstChild.textContent =
    `This report has no ${unknown.join(" and no ")}. The link may be to another report, or to an older one.`;
}

/** Why the matrix is empty: a sentence, then the label of a way out and the change that it makes. */
function whyNothing({ search, pair, kind }, matches) {
  if (!scenarios.length) return ["This report has no scenarios."];
  if (!matches.size) {
    const advice = "Try fewer words, or give the whole error message to linkpit explain.";
    return [`No scenario matches “${search.trim()}”. ${advice}`, "Clear the search", { search: "" }];
  }
  const matching = search.trim() ? ` that matches “${search.trim()}”` : "";
  if (pair && kind) return [`No variant${matching} is in this group.`, "Show all changes", { kind: null }];
  if (pair) return [`No variant${matching} differs between these two environments.`, "Show what is the same", { kind: "same" }];
  return [`No scenario${matching} changes in these environments.`, "Show the unchanged too", { changed: false }];
}

function showNothing(state, matches, count, update) {
  const [sentence, button] = byId("nothing").children;
  byId("nothing").hidden = count > 0;
  if (count > 0) return;
  const [why, label, change] = whyNothing(state, matches);
  sentence.textContent = why;
  Object.assign(button, { textContent: label, hidden: !label });
  button.onclick = () => {
    update(change);
    byId("search").focus();
  };
}

