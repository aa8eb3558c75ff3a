// Draws a page's charts, makes its tables sort and search, and swaps in a subpage.
// Names come from users' files, so they are only ever set as text.

const main = document.querySelector("main");
const picker = document.querySelector("#picker");
const tooltip = document.querySelector("[role=tooltip]");

function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

const dataOf = container => JSON.parse(container.querySelector("script").textContent);

// Charts

function showTooltip(event, values) {
  tooltip.hidden = !values;
  if (!values) return;
  const lines = Object.entries(values).flatMap(([name, value]) =>
    name === "title" ? [element("strong", {}, value)] : [element("span", {}, name), element("b", {}, value)]);
  tooltip.replaceChildren(...lines);
  // It stands above the pointer if it can, where no finger covers it.
  const above = event.clientY - tooltip.offsetHeight - 16;
  const rightmost = document.documentElement.clientWidth - tooltip.offsetWidth - 4;
  tooltip.style.top = `${above > 0 ? above : event.clientY + 24}px`;
  tooltip.style.left = `${Math.max(4, Math.min(event.clientX - tooltip.offsetWidth / 2, rightmost))}px`;
}

async function drawChart(figure) {
  const chart = await vegaEmbed(figure.querySelector("div"), dataOf(figure), {
    renderer: "svg",
    actions: false,
    ast: true, // Vega then interprets its expressions, which the page's policy would not let it compile.
    tooltip: (_handler, event, _item, values) => showTooltip(event, values),
  });
  chart.view.addEventListener("click", (event, item) => showTooltip(event, item?.tooltip)); // A phone has no hover.
  return chart;
}

// Tables

const byName = new Intl.Collator("en", { numeric: true }).compare;
const MORE_ROWS = 500;

function readCell(cell) {
  if (typeof cell === "string") {
    return { text: cell, number: parseFloat(cell.replaceAll(",", "")) / (cell.endsWith("%") ? 100 : 1) };
  }
  const [text, number, doubt] = cell;
  return { text, number, doubt };
}

class SortableTable {
  constructor(container) {
    const { rows, firstRows } = dataOf(container);
    this.container = container;
    this.headings = [...container.querySelectorAll("th")];
    this.rows = rows.map(row => row.map(readCell));
    this.limit = firstRows;
    this.links = linksFor(container.dataset.key);
    this.search = element("input", { type: "search", oninput: () => this.draw() });
    this.search.placeholder = this.search.ariaLabel = `Find among ${rows.length.toLocaleString("en")} rows`;
    this.more = element("button", { onclick: () => { this.limit += MORE_ROWS; this.draw(); } });
    if (rows.length > firstRows) container.prepend(this.search);
    container.querySelector(".under").append(this.more, element("span", { className: "hint" }, "More columns →"));
    for (const heading of this.headings) heading.onclick = () => this.sortBy(heading);
    this.draw();
    this.hintAtMoreColumns();
  }

  isLabel(column) {
    return this.headings[column].classList.contains("label");
  }

  sortBy(heading) {
    const column = heading.cellIndex;
    const isText = this.rows.every(row => row[column].number == null);
    const ascending = heading.ariaSort ? heading.ariaSort === "descending" : isText;
    const direction = ascending ? 1 : -1;
    const compare = (a, b) => {
      if (isText) return direction * byName(a.text, b.text);
      if (a.number == null || b.number == null) return a.number != null ? -1 : b.number != null ? 1 : 0; // Unknown is last.
      return direction * (a.number - b.number);
    };
    this.rows.sort((a, b) => compare(a[column], b[column]));
    for (const other of this.headings) other.ariaSort = null;
    heading.ariaSort = ascending ? "ascending" : "descending";
    this.draw();
  }

  draw() {
    const wanted = this.search.value.trim().toLowerCase();
    const matches = (cell, column) => this.isLabel(column) && cell.text.toLowerCase().includes(wanted);
    const found = wanted ? this.rows.filter(row => row.some(matches)) : this.rows;
    const shown = found.slice(0, this.limit);
    const lines = shown.map(row => element("tr", {}, ...row.map((cell, column) => this.drawCell(cell, column))));
    this.container.querySelector("tbody").replaceChildren(...lines);
    const hidden = found.length - shown.length;
    const [part, whole] = [shown, this.rows].map(rows => rows.length.toLocaleString("en"));
    this.container.querySelector(".count").textContent = part === whole ? "" : `${part} of ${whole} rows`;
    this.more.hidden = !hidden;
    this.more.textContent = hidden > MORE_ROWS ? `Show ${MORE_ROWS} more` : "Show all";
  }

  drawCell({ text, doubt }, column) {
    const href = column === 0 && this.links.get(text);
    const content = doubt ? element("mark", { title: doubt }, text) : element(href ? "a" : "span", href ? { href } : {}, text);
    return element("td", { className: this.isLabel(column) ? "label" : "" }, content);
  }

  hintAtMoreColumns() {
    const scroller = this.container.querySelector(".scroller");
    const update = () =>
      this.container.classList.toggle("has-more", scroller.scrollLeft + scroller.clientWidth < scroller.scrollWidth - 2);
    scroller.onscroll = update;
    const observer = new ResizeObserver(update);
    for (const box of [scroller, scroller.firstElementChild]) observer.observe(box);
  }
}

// Subpages

function linksFor(key) {
  const options = [...(picker?.options ?? [])].filter(option => option.dataset.key === key);
  return new Map(options.map(option => [option.dataset.label, `#${option.value}`]));
}

async function unpackSubpages() {
  const bytes = Uint8Array.from(atob(document.querySelector("#subpages").textContent), char => char.charCodeAt(0));
  const unzipped = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
  const lines = (await new Response(unzipped).text()).trim().split("\n");
  return new Map(lines.map(line => JSON.parse(line)));
}

const wholeHtml = main.innerHTML;
let subpages, charts = [];

function bringToLife() {
  for (const chart of charts) chart.then(drawn => drawn.finalize());
  for (const container of main.querySelectorAll(".table")) new SortableTable(container);
  charts = [...main.querySelectorAll("figure")].map(drawChart);
  for (const link of main.querySelectorAll("nav a")) {
    link.onclick = event => {
      event.preventDefault(); // The address keeps naming the subpage.
      main.querySelector(link.hash).scrollIntoView();
    };
  }
}

async function showPageOfAddress() {
  const fragment = location.hash.slice(1);
  const html = fragment.includes("=") && (await (subpages ??= unpackSubpages())).get(fragment);
  if (fragment !== location.hash.slice(1)) return; // The reader has picked another meanwhile.
  main.innerHTML = html || wholeHtml; // Both were escaped when the page was written.
  picker.value = html ? fragment : "";
  if (fragment.includes("=") && !html) {
    main.querySelector("h1 + p").after(element("p", { className: "warning", role: "alert" }, picker.dataset.unknown));
  }
  bringToLife();
}

if (picker) {
  picker.parentElement.hidden = false;
  picker.onchange = () => { location.hash = picker.value; };
  addEventListener("hashchange", () => showPageOfAddress().then(() => scrollTo(0, 0)));
  showPageOfAddress();
} else {
  bringToLife();
}
for (const name of ["pointerdown", "scroll", "hashchange"]) addEventListener(name, () => { tooltip.hidden = true; });
addEventListener("beforeprint", () => main.querySelectorAll("details").forEach(details => { details.open = true; }));
