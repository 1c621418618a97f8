// Keeps the page's state in its URL, as in #statement-lemma-10?n=200&row=KEY, and prints it.
function readLocation() {
  const [target, query] = location.hash.slice(1).split("?");
  return { target, parameters: new URLSearchParams(query) };
}

// Applies `changes` to the URL's parameters, where an empty value deletes one.
function writeLocation({ target = readLocation().target, changes = {}, isNewEntry = false }) {
  const { parameters } = readLocation();
  Object.entries(changes).forEach(([name, value]) => (value ? parameters.set(name, value) : parameters.delete(name)));
  const url = `#${target}${parameters.size ? `?${parameters}` : ""}`;
  if (isNewEntry) history.pushState({ isDialog: Boolean(changes.row) }, "", url);
  else history.replaceState(history.state, "", url);
}

function applyLocation({ shouldScroll }) {
  const { target, parameters } = readLocation();
  applyFilters(parameters);
  const element = document.getElementById(target);
  const statement = element?.closest(".statement");
  if (statement) {
    statement.open = true;
    populateStatement(statement);
  }
  const row = rowsByKey.get(parameters.get("row"));
  if (!row) dialog.close();
  if (shouldScroll) element?.scrollIntoView();
  if (row) showRowDialog(row);
}

function openRow(row) {
  writeLocation({ changes: { row: row.key }, isNewEntry: true });
  showRowDialog(row);
}

// Closing the dialog undoes its history entry, unless the URL itself closed it.
dialog.addEventListener("close", () => {
  if (dialog.open || !readLocation().parameters.has("row")) return;
  if (history.state?.isDialog) history.back();
  else writeLocation({ changes: { row: "" } });
});

addEventListener("click", (event) => {
  const link = event.target.closest("a[href^='#']");
  const rowButton = event.target.closest("[data-worst-row-of]");
  const statement = event.target.closest(".statement > summary")?.parentElement;
  if (event.target === dialog) dialog.close();
  else if (rowButton) openRow(rows[claims[rowButton.dataset.worstRowOf].worstRowIndex]);
  else if (statement && !statement.open) writeLocation({ target: statement.id });
  else if (statement?.contains(document.getElementById(readLocation().target))) writeLocation({ target: "statements" });
  else if (link && !(event.ctrlKey || event.metaKey || event.shiftKey)) {
    event.preventDefault();
    writeLocation({ target: link.getAttribute("href").slice(1), changes: { row: "" }, isNewEntry: true });
    applyLocation({ shouldScroll: true });
  }
});

filterForm.addEventListener("change", ({ target: menu }) => {
  writeLocation({ target: readLocation().target || "cells", changes: { [menu.name]: menu.value } });
  applyFilters(readLocation().parameters);
});

// The browser restores the scroll position of its own entries. A typed URL has no state.
addEventListener("popstate", (event) => applyLocation({ shouldScroll: !event.state && !dialog.open }));
addEventListener("pageshow", () => applyFilters(readLocation().parameters));
applyLocation({ shouldScroll: true });

addEventListener("beforeprint", () => {
  // A printed table has no button with which to show its remaining rows.
  const findButton = () => [...document.querySelectorAll(".show-more")].find((button) => {
    const statement = button.closest(".statement");
    return statement ? statement.open : !document.body.matches(".has-long-matrix:not(.prints-in-full)");
  });
  for (let button; (button = findButton()); ) button.click();
});

document.getElementById("print-all").addEventListener("click", async () => {
  const closedStatements = statementElements.filter((element) => !element.open);
  function setFullForm(isFull) {
    document.body.classList.toggle("prints-in-full", isFull);
    closedStatements.forEach((element) => (element.open = isFull));
  }
  setFullForm(true);
  statementElements.forEach(populateStatement);
  await charts.drawAllCharts();
  addEventListener("afterprint", () => setFullForm(false), { once: true });
  print();
});
document.body.classList.add("is-ready");
