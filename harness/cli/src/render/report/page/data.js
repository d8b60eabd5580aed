// What the page was given, and the one way in which the script makes elements.

const byId = (id) => document.getElementById(id);

/** A child that is a string becomes text, so nothing that a user wrote is ever read as markup. */
function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children.flat().filter(Boolean));
  return made;
}

const { platforms, replaceable, columns, views, rows, commands, pieces } = JSON.parse(byId("data").textContent);

const scenarios = [...document.querySelectorAll("article")].map((article, index) => ({
  article,
  id: article.querySelector(".id").textContent,
  title: article.querySelector("h2").textContent,
  rows: rows[index],
  /** For each variant, pairs of a lane and the pieces that are its commands there. */
  commands: commands[index],
}));

const platformOf = (column) => platforms[columns[column].platform];
const nameOf = (column) => [columns[column].toolkit, ...platformOf(column)].join(", ");
const readingAt = (row, column) => row.readings[row.cells[column]];

/** The parts of these platforms that need be said only once: those of all, and those of most if they can be. */
function usualParts(lists) {
  const countOf = (part) => lists.filter((list) => list.includes(part)).length;
  const isUsual = (part) => countOf(part) === lists.length || (replaceable.includes(part) && countOf(part) > lists.length / 2);
  return [...new Set(lists.flat())].filter(isUsual);
}

/** What sets the platform of `column` apart from the `usual`. */
const ownParts = (column, usual) => platformOf(column).filter((part) => !usual.includes(part));

