// Sorts and filters the table of results, and opens a panel under a row.

const [TARGET, DTYPE, VERDICT, HEADROOM] = [0, 1, 2, 4];

/** @type {(cell: HTMLTableCellElement) => number} NaN if it has no figure. */
function figureOf({ dataset: { value } }) {
  return /inf|nan/.test(value ?? "") ? Infinity : Number(value);
}

class ResultTable {
  /**
   * @param {HTMLTableElement} table
   * @param {(index: number) => HTMLElement} panelOf
   */
  constructor(table, panelOf) {
    this.panelOf = panelOf;
    this.body = table.tBodies[0];
    this.rows = [...this.body.rows];
    this.headings = [...table.tHead.rows[0].cells];
    /** @type {Map<HTMLTableRowElement, HTMLElement>} The rows that are open. */
    this.panels = new Map();
    this.headings.forEach((heading, column) => {
      heading.replaceChildren(make("button", {}, heading.textContent));
      heading.addEventListener("click", () => this.sort(column));
    });
    for (const row of this.rows) {
      const cell = row.cells[TARGET];
      cell.replaceChildren(
        make("button", { class: "opener", "aria-expanded": "false" }, cell.textContent));
      row.addEventListener("click", () => this.toggle(row));
    }
    this.search = make("input",
      { type: "search", placeholder: "Filter, as in: softmax f16", "aria-label": "Filter" });
    this.choices = [this.choice(DTYPE, "dtype"), this.choice(VERDICT, "verdict")];
    this.tally = make("span", { class: "note", role: "status" });
    const filters = make("div", { class: "filters" }, this.search, ...this.choices, this.tally);
    filters.addEventListener("input", () => this.filter());
    table.parentElement.before(filters);
    this.filter();
  }

  /** @type {(column: number, name: string) => HTMLElement} */
  choice(column, name) {
    const values = new Set(this.rows.map((row) => row.cells[column].textContent));
    return make("select", { "aria-label": name }, make("option", { value: "" }, `Any ${name}`),
      ...[...values].sort().map((value) => make("option", {}, value)));
  }

  /** @type {() => void} */
  filter() {
    const words = this.search.value.toLowerCase().split(/\s+/);
    const [dtype, verdict] = this.choices.map((choice) => choice.value);
    for (const row of this.rows) {
      const texts = [TARGET, DTYPE, VERDICT].map((column) => row.cells[column].textContent);
      const line = texts.join(" ").toLowerCase();
      row.hidden = !words.every((word) => line.includes(word)) ||
        !["", texts[DTYPE]].includes(dtype) || !["", texts[VERDICT]].includes(verdict);
      this.panels.get(row)?.toggleAttribute("hidden", row.hidden);
    }
    const shown = this.rows.filter((row) => !row.hidden).length;
    this.tally.textContent = `${shown} of ${this.rows.length} shown. A row opens to its plots.`;
  }

  /**
   * The first click on a column puts its worst first.
   * @type {(column: number) => void}
   */
  sort(column) {
    const before = this.headings[column].getAttribute("aria-sort");
    const ascending = before ? before === "descending" : column <= VERDICT || column === HEADROOM;
    this.headings.forEach((heading) => heading.removeAttribute("aria-sort"));
    this.headings[column].setAttribute("aria-sort", ascending ? "ascending" : "descending");
    const keyOf = ({ cells }) =>
      (column < VERDICT ? cells[column].textContent : figureOf(cells[column]));
    const sign = ascending ? 1 : -1;
    this.rows = this.rows
      .map((row) => [keyOf(row), row])
      .sort(([a], [b]) => Number.isNaN(a) - Number.isNaN(b) || sign * ((a > b) - (a < b)))
      .map(([, row]) => row);
    this.body.append(...this.rows.flatMap((row) => [row, this.panels.get(row) ?? []].flat()));
  }

  /** @type {(row: HTMLTableRowElement) => void} */
  toggle(row) {
    const open = row.classList.toggle("open");
    row.querySelector(".opener").setAttribute("aria-expanded", String(open));
    if (open) {
      const panel = this.panelOf(Number(row.dataset.result));
      this.panels.set(row,
        make("tr", { class: "details" }, make("td", { colspan: row.cells.length }, panel)));
      row.after(this.panels.get(row));
    } else {
      this.panels.get(row).remove();
      this.panels.delete(row);
    }
  }
}
