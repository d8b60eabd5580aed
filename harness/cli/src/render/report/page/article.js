// Opens and closes a scenario's article, and copies its scripts.

/** Stands in the place of the open article, and contains it. */
const panel = element("dialog");

/** Gives each variant the commands of `wanted`, or its own if it has no result in that lane. */
function showCommands({ article, commands }, wanted) {
  article.querySelectorAll(".built").forEach((part, rank) => {
    const [lane, lines] = commands[rank].find(([name]) => name === wanted) ?? commands[rank][0];
    part.querySelector("small").textContent = lane;
    part.querySelector("pre").replaceChildren(...lines.map((index) => {
      const line = element("span", {}, pieces[index]);
      line.dataset.search = "";
      return line;
    }));
  });
}

/** In a comparison the commands are at first those of its second side. */
function drawLanes(scenario, pair) {
  const select = scenario.article.querySelector(".lanes select");
  const lanes = [...new Set(scenario.commands.flat().map(([name]) => name))];
  const compared = (pair ?? []).map((column) => columns[column].lane);
  select.replaceChildren(...lanes.map((name) => element("option", {}, name)));
  select.value = compared.findLast((name) => lanes.includes(name)) ?? lanes[0];
  select.closest("p").hidden = lanes.length < 2;
  select.onchange = () => showCommands(scenario, select.value);
  select.onchange();
}

/** Opens the article of `next`, if there is one, in place of that of `previous`. */
function showArticle(next, previous, pair) {
  if (next === previous) return;
  if (previous) {
    panel.close();
    panel.replaceWith(previous.article);
    const { body, link } = previous.drawn;
    (body.hidden ? byId("search") : link).focus();
  }
  if (next) {
    const { article, title } = next;
    article.querySelector(".header")?.replaceChildren(byId("header").textContent);
    drawLanes(next, pair);
    article.replaceWith(panel);
    panel.append(article);
    panel.ariaLabel = title;
    panel.showModal();
    article.focus({ preventScroll: true });
  }
  document.title = next ? `${next.id} · linkpit report` : "linkpit report";
}

/** A page that is served over plain HTTP has no clipboard, so there the reader gets the text to copy. */
async function copyScript(button) {
  const start = button.dataset.pieces.split(" ").map((index) => pieces[index]);
  const lines = [...button.closest("section").querySelectorAll(".built pre span")].map((it) => `${it.textContent}\n`);
  const text = [...start, ...lines, ")\n"].join("");
  const note = button.nextElementSibling;
  try {
    await navigator.clipboard.writeText(text);
    note.textContent = "Copied. Paste it into a shell that has the compiler.";
  } catch {
    const box = element("textarea", { value: text, readOnly: true, rows: 10, ariaLabel: "The script" });
    note.replaceChildren("The browser keeps this page from the clipboard. Copy the script from here:", box);
    box.select();
  }
}

function wirePanel(close) {
  panel.addEventListener("cancel", close);
  panel.addEventListener("click", ({ target }) => {
    // The article fills the panel, so a click on the panel itself is one on its backdrop.
    if (target === panel || target.matches(".close")) close();
    else if (target.dataset.pieces) copyScript(target);
  });
}

