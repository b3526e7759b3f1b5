// The page is whole without this: it adds sorting, and unfolds the details for print.
const collator = new Intl.Collator(undefined, { numeric: true });

function sortBy(table, heading) {
  const sign = heading.ariaSort === "ascending" ? -1 : 1;
  for (const other of table.tHead.rows[0].cells) other.removeAttribute("aria-sort");
  heading.ariaSort = sign > 0 ? "ascending" : "descending";
  const entries = [...table.tBodies[0].rows].map((row) => {
    const cell = row.cells[heading.cellIndex];
    const blank = cell.querySelector("i") !== null;
    return { row, blank, order: Number(cell.dataset.order), text: cell.textContent };
  });
  // An undefined value is neither high nor low, so it stays last both ways.
  entries.sort(
    (a, b) => a.blank - b.blank || sign * (a.order - b.order || collator.compare(a.text, b.text)),
  );
  table.tBodies[0].append(...entries.map((entry) => entry.row));
}

for (const table of document.querySelectorAll("table")) {
  if (table.tBodies[0].rows.length < 2) continue;
  for (const heading of table.tHead.rows[0].cells) {
    const button = document.createElement("button");
    button.append(...heading.childNodes);
    heading.append(button);
    heading.addEventListener("click", () => sortBy(table, heading));
  }
}

let folded = [];
addEventListener("beforeprint", () => {
  folded = [...document.querySelectorAll("details:not([open])")];
  for (const details of folded) details.open = true;
});
addEventListener("afterprint", () => {
  for (const details of folded) details.open = false;
});
