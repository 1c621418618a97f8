// The matrix of claims against cells, split into pages that fit the width of the report.
const MAX_COLUMNS_PER_PAGE = 20;
const SYMBOLS_PER_BATCH = 2500;
const MAX_PAGES_PER_BATCH = 8;
// A larger matrix is left out of the short printed form, unless it is filtered.
const MAX_PRINTED_ROWS = 200;
// For each filter, a row's value and the text that names it.
const FILTERS = {
  chapter: (row) => Array(2).fill(claimsByRow.get(row).group),
  n: (row) => [row.n && row.n_text, row.texts.n],
  k: (row) => [row.n && row.k_text, row.texts.k],
  verdict: (row) => [row.status, row.status],
};
const filterForm = document.getElementById("filters");
let drawnFilters;

function formatRate(cell, name) {
  return cell[name] !== null && cell[name] >= 1e-3 && cell[name] < 1e4 ? String(+cell[name].toPrecision(4)) : cell.texts[name];
}

// A block is a group of cells that differ only in a and b. Its shared values span its columns.
function createHeaderRows(pageCells) {
  const axes = new Set(pageCells.flatMap((cell) => Object.keys(cell.axes)));
  const blockFields = [
    ...[...new Set(["k", ...axes, "n"])].map((name) => [name, (cell) => cell.texts[name]]),
    ["vertices", (cell) => (cell.texts.vertices ?? (cell.has_coordinates ? "" : "no cell")) + (cell.is_outside_model ? " †" : "")],
  ];
  const getBlockKey = (cell) => JSON.stringify(blockFields.map(([, formatValue]) => formatValue(cell)));
  const blocks = [...Map.groupBy(pageCells, getBlockKey).values()];
  const blockStarts = new Set(blocks.map(([cell]) => cell));
  const columns = pageCells.map((cell) => [cell]);

  function createHeaderRow(title, formatValue, groups, className = "") {
    if (!pageCells.some(formatValue)) return null;
    const headers = groups.map(([cell, ...otherCells]) => {
      const properties = { colSpan: 1 + otherCells.length, className: blockStarts.has(cell) ? "block-start" : "" };
      return createElement("th", properties, formatValue(cell));
    });
    return createElement("tr", { className }, createElement("th", {}, title), headers);
  }

  if (!pageCells.some((cell) => cell.has_coordinates)) return [createHeaderRow("", () => "no cell", blocks, "block-header")];
  return [
    ...blockFields.map(([title, formatValue]) => createHeaderRow(title, formatValue, blocks, "block-header")),
    ...["a", "b"].filter((name) => !axes.has(name)).map((name) => createHeaderRow(name, (cell) => formatRate(cell, name), columns)),
    ...["mean degree", "SNR"].map((name) => createHeaderRow(name, (cell) => cell.texts[name], columns, "derived-header")),
  ];
}

// A header can stick to the window only if its table is not inside a scrolling element.
const overflowObserver = new ResizeObserver((entries) =>
  entries.forEach(({ target }) => target.classList.toggle("scroll", target.firstChild.offsetWidth > target.offsetWidth)));

function createMatrixPage({ heading, cellIndices, rowsByClaim }) {
  const bodyRows = [...rowsByClaim.values()].flatMap((claimRows) => {
    const pageRows = claimRows.filter((row) => cellIndices.includes(row.cell_index));
    if (!pageRows.length) return [];
    const rowsByCell = Map.groupBy(pageRows, (row) => row.cell_index);
    const claim = claimsByRow.get(claimRows[0]);
    return createElement("tr", {},
      createElement("th", {}, createElement("a", { href: `#${claim.anchor}`, title: claim.id }, claim.title)),
      cellIndices.map((index) => createElement("td", {}, (rowsByCell.get(index) ?? []).map(createStatusButton))));
  });
  const table = createElement("table", { className: "matrix" },
    createElement("thead", {}, createHeaderRows(cellIndices.map((index) => cells[index]))),
    createElement("tbody", {}, bodyRows));
  const container = createElement("div", { className: "scroll" }, table);
  overflowObserver.observe(container);
  return createElement("section", { className: "matrix-page" }, heading && createElement("h3", {}, heading), container);
}

function splitPages(matrixRows) {
  return [...Map.groupBy(matrixRows, (row) => claimsByRow.get(row).group)].flatMap(([chapter, chapterRows]) => {
    const cellIndices = [...new Set(chapterRows.map((row) => row.cell_index))].sort((x, y) => x - y);
    const rowsByClaim = Map.groupBy(chapterRows, (row) => row.claim_label);
    const pageCount = Math.ceil(cellIndices.length / MAX_COLUMNS_PER_PAGE);
    const columnCount = Math.ceil(cellIndices.length / pageCount);
    return Array.from({ length: pageCount }, (_, index) => ({
      heading: index ? "" : chapter,
      rowsByClaim,
      cellIndices: cellIndices.slice(index * columnCount, (index + 1) * columnCount),
    }));
  });
}

// Sets the menus from `parameters`, and draws the rows that they select.
function applyFilters(parameters) {
  const menus = Object.keys(FILTERS).map((name) => filterForm.elements[name]);
  for (const menu of menus) {
    menu.value = parameters.get(menu.name) ?? "";
    if (menu.selectedIndex < 0) menu.value = "";
  }
  const activeMenus = menus.filter((menu) => menu.value);
  const description = activeMenus
    .map(({ name, selectedOptions: [{ text }] }) => (name === "n" || name === "k" ? `${name} = ${text}` : text))
    .join(", ");
  if (description === drawnFilters) return;
  drawnFilters = description;
  const matchingRows = rows.filter((row) => activeMenus.every((menu) => FILTERS[menu.name](row)[0] === menu.value));
  const count = `${matchingRows.length} of ${rows.length} rows`;
  filterForm.querySelector("output").textContent = count;
  document.querySelector("#cells h2").textContent = description ? `Selected cells: ${description} (${count})` : "Every cell";
  document.body.classList.toggle("has-long-matrix", !description && rows.length > MAX_PRINTED_ROWS);
  const matrix = document.getElementById("matrix");
  const pages = splitPages(matchingRows);
  const batchSize = Math.min(MAX_PAGES_PER_BATCH, Math.ceil((pages.length * SYMBOLS_PER_BATCH) / matchingRows.length));
  overflowObserver.disconnect();
  matrix.replaceChildren();
  if (pages.length) appendInBatches(matrix, pages, batchSize, "tables", createMatrixPage);
}

for (const [name, getOption] of Object.entries(FILTERS)) {
  const options = [...new Map(rows.map(getOption))].filter(([value]) => value);
  const statuses = Object.keys(pageData.statuses);
  if (name === "n" || name === "k") options.sort(([x], [y]) => x - y);
  if (name === "verdict") options.sort(([x], [y]) => statuses.indexOf(x) - statuses.indexOf(y));
  filterForm.elements[name].append(...options.map(([value, text]) => new Option(text, value)));
  filterForm.elements[name].parentElement.hidden = !options.length;
}
