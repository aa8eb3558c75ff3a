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
}

// Tables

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
    const { rows, firstRows, ranks } = dataOf(container);
    this.container = container;
    this.headings = [...container.querySelectorAll("th")];
    this.ranks = ranks;
    this.rows = rows.map((row, index) =>
      row.map(readCell).map((cell, column) => (ranks[column] ? { ...cell, number: ranks[column][index] } : cell)));
    this.limit = firstRows;
    this.links = linksFor(container.dataset.key);
    this.search = element("input", { type: "search", oninput: () => this.draw() });
    this.search.placeholder = this.search.ariaLabel = `Find among ${rows.length.toLocaleString("en")} rows`;
    this.more = element("button", { onclick: () => { this.limit += MORE_ROWS; this.draw(); } });
    if (rows.length > firstRows) container.prepend(this.search);
    container.querySelector(".under").append(this.more);
    for (const heading of this.headings) heading.onclick = () => this.sortBy(heading);
    this.draw();
    this.offerMoreColumns();
  }

  isLabel(column) {
    return this.headings[column].classList.contains("label");
  }

  sortBy(heading) {
    const column = heading.cellIndex;
    const ascending = heading.ariaSort ? heading.ariaSort === "descending" : Boolean(this.ranks[column]);
    const direction = ascending ? 1 : -1;
    const compare = (a, b) => {
      if (a.number == null || b.number == null) return a.number != null ? -1 : b.number != null ? 1 : 0; // Unknown is last.
      return direction * (a.number - b.number);
    };
    this.rows.sort((a, b) => compare(a[column], b[column]));
    for (const other of this.headings) other.ariaSort = null;
    heading.ariaSort = ascending ? "ascending" : "descending";
    this.draw();
  }

  draw(limit = this.limit) {
    const wanted = this.search.value.trim().toLowerCase();
    const matches = (cell, column) => this.isLabel(column) && cell.text.toLowerCase().includes(wanted);
    const found = wanted ? this.rows.filter(row => row.some(matches)) : this.rows;
    const shown = found.slice(0, limit);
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
    const cell = element("td", {}, content);
    if (this.isLabel(column)) cell.className = "label";
    else cell.dataset.heading = this.headings[column].textContent;
    return cell;
  }

  offerMoreColumns() {
    const scroller = this.container.querySelector(".scroller");
    const onclick = () => scroller.scrollBy({ left: 0.8 * (scroller.clientWidth - this.headings[0].offsetWidth), behavior: "smooth" });
    this.more.after(element("button", { className: "hint", onclick }, "More columns →"));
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

// A page that was shown keeps its elements, and so its sorting and what was opened, for when the reader comes back.
class View {
  constructor() {
    this.nodes = [...main.childNodes];
    this.tables = [...main.querySelectorAll(".table")].map(container => new SortableTable(container));
    main.querySelectorAll("figure").forEach(drawChart);
    for (const link of main.querySelectorAll("nav a")) {
      link.onclick = event => {
        event.preventDefault(); // The address keeps naming the subpage.
        main.querySelector(link.hash).scrollIntoView();
      };
    }
    this.places = [];
  }

  leave() {
    const scrollers = [document.scrollingElement, ...main.querySelectorAll(".scroller")];
    this.places = scrollers.map(scroller => [scroller, scroller.scrollLeft, scroller.scrollTop]);
  }

  show() {
    main.replaceChildren(...this.nodes);
    dispatchEvent(new Event("resize")); // Its charts could not follow the window meanwhile.
    for (const [scroller, left, top] of this.places) scroller.scrollTo(left, top);
  }
}

// Vega refers to its colour scales by the page's address, which goes wrong if that ends in a bare "#".
const mendAddress = () => location.href.endsWith("#") && location.replace("#all");
mendAddress();

let view = new View(), subpages;
const views = new Map([["all", view]]);
const unknownAddress = element("p", { className: "warning", role: "alert" }, picker?.dataset.unknown);

async function showPageOfAddress() {
  mendAddress();
  const fragment = location.hash.slice(1);
  const html = fragment.includes("=") && (await (subpages ??= unpackSubpages())).get(fragment);
  if (fragment !== location.hash.slice(1)) return; // The reader has picked another meanwhile.
  const name = (picker.value = html ? fragment : "all");
  if (views.get(name) !== view) {
    view.leave();
    if (views.has(name)) {
      views.get(name).show();
    } else {
      main.innerHTML = html; // It was escaped when the page was written.
      views.set(name, new View());
    }
    view = views.get(name);
    if (!history.state) scrollTo(0, 0); // Only Back and Forward lead to a step that is marked.
  }
  history.replaceState("seen", "");
  unknownAddress.remove();
  if (fragment.includes("=") && !html) main.querySelector("h1 + p").after(unknownAddress);
}

if (picker) {
  picker.parentElement.hidden = false;
  picker.onchange = () => { location.hash = picker.value; };
  // Between subpages, the browser would scroll the one that is being left.
  addEventListener("pageshow", () => { history.scrollRestoration = "manual"; });
  addEventListener("pagehide", () => { history.scrollRestoration = "auto"; });
  addEventListener("hashchange", showPageOfAddress);
  showPageOfAddress();
}
for (const name of ["pointerdown", "scroll", "hashchange"]) addEventListener(name, () => { tooltip.hidden = true; });
addEventListener("beforeprint", () => {
  for (const details of main.querySelectorAll("details")) details.open = true;
  for (const table of view.tables) table.draw(Infinity);
});
addEventListener("afterprint", () => view.tables.forEach(table => table.draw()));
