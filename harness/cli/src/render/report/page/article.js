// Opens and closes a scenario's article, and copies its scripts.

/** Stands in the place of the open article, and contains it. */
const panel = element("dialog");

/** Opens the article of `next`, if there is one, in place of that of `previous`. */
function showArticle(next, previous) {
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
  const text = button.dataset.pieces.split(" ").map((index) => pieces[index]).join("");
  const note = button.nextElementSibling;
  try {
    await navigator.clipboard.writeText(text);
    note.textContent = "Copied. Paste it into a shell that has nvcc.";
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

