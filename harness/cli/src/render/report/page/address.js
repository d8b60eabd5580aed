// The page's whole state is in its address, so that a link, a reload and Back give the same view.

const KINDS = ["broke", "cured", "fails-differently", "same", "unknown"];
const tabOf = (key) => views.tabs.find((tab) => tab.key === key);

function decoded(text) {
  try {
    return decodeURIComponent(text);
  } catch {
    return text;
  }
}

/** The state that `address` describes. `unknown` lists what it names and this report lacks. */
function readAddress(address) {
  const query = address.searchParams;
  const unknown = [];
  const column = (key) => {
    const index = columns.findIndex((it) => it.key === key);
    if (index < 0) unknown.push(`environment “${key}”`);
    return index;
  };
  const known = (keys) => keys.map(column).filter((index) => index >= 0);

  const tab = query.get("show") ?? views.opening;
  if (!tabOf(tab) && tab !== "none") unknown.push(`view “${tab}”`);
  const chosen = [...new Set(known(query.getAll("env")))].sort((a, b) => a - b);
  const pair = known([query.get("from"), query.get("to")].filter((key) => key !== null));
  const name = decoded(address.hash.slice(1));
  const open = scenarios.find(({ article, id }) => article.id === name || id === name);
  if (name && !open) unknown.push(`scenario “${name.replace(/^\//, "")}”`);

  return {
    search: query.get("search") ?? "",
    changed: query.has("changed"),
    tab: chosen.length || tab === "none" ? null : (tabOf(tab)?.key ?? views.opening),
    chosen,
    pair: pair.length === 2 ? pair : null,
    kind: KINDS.find((kind) => kind === query.get("only")) ?? null,
    open: open ?? null,
    unknown,
  };
}

/** The inverse of `readAddress`. What has its default is left out. */
function addressOf({ search, changed, tab, chosen, pair, kind, open }) {
  const query = [];
  const add = (name, value) => query.push(new URLSearchParams({ [name]: value }));
  if (changed) query.push("changed");
  if (search) add("search", search);
  if (tab !== views.opening && !chosen.length) add("show", tab ?? "none");
  for (const column of chosen) add("env", columns[column].key);
  if (pair) {
    add("from", columns[pair[0]].key);
    add("to", columns[pair[1]].key);
    if (kind) add("only", kind);
  }
  const address = new URL(location.href);
  address.search = query.join("&");
  address.hash = open?.article.id ?? "";
  return address;
}

function writeAddress(state, replace) {
  const address = addressOf(state);
  if (address.href === location.href) return;
  try {
    history[replace ? "replaceState" : "pushState"](null, "", address);
  } catch {
    // A sandboxed preview may not change its address. The page works without.
  }
}

/** The columns to draw, in order, and how their cells are compared. */
function viewOf({ pair, tab, chosen }) {
  return pair ? { columns: pair, isPair: true } : (tabOf(tab) ?? { columns: chosen });
}

