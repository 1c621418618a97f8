// Draws each .chart when it approaches the viewport, and all that are not folded before printing.
const charts = (() => {
  const parseJson = (script) => JSON.parse(script.textContent);
  const config = parseJson(document.getElementById("chart-theme"));
  // Tooltips are plain text whatever the data contain; base.css preserves their line breaks.
  const options = { config, actions: false, renderer: "svg", tooltip: { theme: "page" } };
  const pendingCharts = new Map();

  // Evaluating it takes longer than the rest of a page, so it waits for the first chart.
  function loadChartLibrary() {
    const source = document.getElementById("chart-library");
    source?.replaceWith(Object.assign(document.createElement("script"), { textContent: source.textContent }));
  }

  async function drawChart(element) {
    const buildSpec = pendingCharts.get(element);
    if (!pendingCharts.delete(element)) return;
    observer.unobserve(element);
    loadChartLibrary();
    const spec = buildSpec();
    const width = element.clientWidth;
    const isSingleView = spec.mark || spec.layer;
    const sizing = isSingleView && width ? { width, autosize: { type: "fit-x", contains: "padding" } } : {};
    await vegaEmbed(element, { ...spec, ...sizing }, options);
    element.classList.add("drawn");
  }

  const observer = new IntersectionObserver(
    (entries) => entries.forEach((entry) => entry.isIntersecting && drawChart(entry.target)),
    { rootMargin: "300px" },
  );

  function registerChart(element, buildSpec) {
    pendingCharts.set(element, buildSpec);
    observer.observe(element);
  }

  function drawAllCharts() {
    const unfolded = [...pendingCharts.keys()].filter((element) => !element.closest("details:not([open])"));
    return Promise.all(unfolded.map(drawChart));
  }

  for (const script of document.querySelectorAll(".chart > script")) {
    registerChart(script.parentElement, () => parseJson(script));
  }

  let openedForPrint = [];
  addEventListener("beforeprint", () => {
    // A report's folded statements stay folded, which gives its short form.
    openedForPrint = [...document.querySelectorAll("details:not([open], .screen-only, .statement)")];
    openedForPrint.forEach((details) => (details.open = true));
    drawAllCharts();
  });
  addEventListener("afterprint", () => openedForPrint.forEach((details) => (details.open = false)));

  return { registerChart, drawAllCharts };
})();
