// Keeps the address, the controls and the matrix in step.

let state = { open: null };
let drawnView = null;
let wasTyping = false;

function show(next) {
  const previous = state;
  state = next;
  const view = viewOf(state);
  if (JSON.stringify(view) !== JSON.stringify(drawnView)) drawMatrix(view);
  drawnView = view;
  const matches = find(state.search);
  const count = filterMatrix(state, matches);
  if (state.search !== previous.search) matrix.parentElement.scrollTop = 0;
  showControls(state, matches, count);
  showNothing(state, matches, count, update);
  showArticle(state.open, previous.open, state.pair);
}

/** Each change is a step for Back to undo, but a search is one step however long it is. */
function update(change, { isTyping = false, replace = false } = {}) {
  const next = { ...state, unknown: [], ...change };
  writeAddress(next, replace || (isTyping && wasTyping));
  wasTyping = isTyping;
  show(next);
}

function followAddress() {
  wasTyping = false;
  show(readAddress(new URL(location.href)));
}

drawControls(update, () => state);
wirePanel(() => update({ open: null }));
matrix.addEventListener("click", (event) => {
  const link = event.target.closest("a");
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  update({ open: scenarios.find(({ drawn }) => drawn.link === link) });
});
addEventListener("keydown", (event) => {
  if (event.key !== "/" || state.open || event.target === byId("search")) return;
  event.preventDefault();
  byId("search").select();
});
addEventListener("popstate", followAddress);
followAddress();
