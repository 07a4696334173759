// With no server to ask, the report sorts and pages by itself. Without scripts it is one long page.
document.body.classList.add("scripted");
for (const table of document.querySelectorAll("table")) {
  const rows = [], groups = new Map();
  let group;
  for (const row of table.tBodies[0].rows) {
    if (row.className === "group") group = row;
    else rows.push(row), groups.set(row, group);
  }
  const size = 15, pages = Math.ceil(rows.length / size);
  const paging = table.closest("section").querySelector(".paging"), position = document.createElement("span");
  let page = 0;
  const show = (wanted) => {
    page = Math.max(0, Math.min(pages - 1, wanted));
    const visible = rows.slice(page * size, (page + 1) * size);
    const startsGroup = (row, at) => groups.get(row) !== groups.get(visible[at - 1]);
    table.tBodies[0].replaceChildren(
      ...visible.flatMap((row, at) => (startsGroup(row, at) ? [groups.get(row).cloneNode(true), row] : [row])),
    );
    position.textContent = `page ${page + 1} of ${pages}`;
  };
  const button = (textContent, step) =>
    Object.assign(document.createElement("button"), { textContent, onclick: () => show(page + step) });
  if (pages > 1) paging.append(position, button("Previous", -1), button("Next", 1));
  const headings = [...table.tHead.rows[0].cells];
  headings.forEach((heading, column) => {
    if (!heading.querySelector("button")) return;
    heading.onclick = () => {
      const sign = heading.ariaSort === "ascending" ? -1 : 1;
      headings.forEach((other) => other.removeAttribute("aria-sort"));
      heading.ariaSort = sign > 0 ? "ascending" : "descending";
      // The server ranked the cells by their values. Empty ones have no rank, and come last.
      const rank = (row) => sign * row.cells[column].dataset.rank;
      rows.sort((a, b) => isNaN(rank(a)) - isNaN(rank(b)) || rank(a) - rank(b) || 0);
      show(0);
    };
  });
  show(0);
}
addEventListener("hashchange", () => scrollTo(0, 0));
