// Two labelled axes, and the marks that can be put between them.

const LETTER_WIDTH = 6.2;

class Chart {
  /**
   * @param {Scale} x
   * @param {string} xTitle
   * @param {Scale} y
   * @param {string} yTitle
   * @param {boolean} [wide] For a place that has the room.
   */
  constructor(x, xTitle, y, yTitle, wide = false) {
    const [width, height] = wide ? [560, 190] : [380, 236];
    [this.left, this.right, this.top, this.bottom] = [62, width - 14, 20, height - 38];
    /** @type {(value: number) => number} */
    this.x = (value) => this.left + x.place(value) * (this.right - this.left);
    /** @type {(value: number) => number} */
    this.y = (value) => this.bottom - y.place(value) * (this.bottom - this.top);
    /** @type {number[][]} The left, right and baseline of each label so far. */
    this.labels = [];
    this.svg = shape("svg", {
      viewBox: `0 0 ${width} ${height}`,
      class: wide ? "wide" : "",
      role: "img",
      "aria-label": `${yTitle} against ${xTitle}`,
    });
    for (const [value, text] of y.ticks) {
      this.segment(this.left, this.y(value), this.right, this.y(value), "grid");
      this.text(this.left - 6, this.y(value) + 3.5, text, "end");
    }
    for (const [value, text] of x.ticks) {
      if (this.reserve(this.x(value), this.bottom + 15, text, "middle")) {
        this.segment(this.x(value), this.bottom, this.x(value), this.bottom + 4, "axis");
        this.text(this.x(value), this.bottom + 15, text, "middle");
      }
    }
    this.segment(this.left, this.bottom, this.right, this.bottom, "axis");
    this.text((this.left + this.right) / 2, height - 6, xTitle, "middle", "axis-title");
    this.text(-(this.top + this.bottom) / 2, 10, yTitle, "middle", "axis-title")
      .setAttribute("transform", "rotate(-90)");
  }

  /** @type {(tag: string, attributes: Attributes, hint?: string) => SVGElement} */
  add(tag, attributes, hint) {
    return this.svg.appendChild(shape(tag, attributes, hint ? shape("title", {}, hint) : ""));
  }

  /**
   * Takes SVG coordinates rather than data values, as do `text`, `reserve` and `label`.
   * @type {(x1: number, y1: number, x2: number, y2: number, kind: string) => void}
   */
  segment(x1, y1, x2, y2, kind) {
    this.add("line", { x1, y1, x2, y2, class: kind });
  }

  /** @type {(x: number, y: number, text: string, anchor: string, kind?: string) => SVGElement} */
  text(x, y, text, anchor, kind = "") {
    return this.svg.appendChild(shape("text", { x, y, "text-anchor": anchor, class: kind }, text));
  }

  /**
   * Reserves the space for a text. Returns false if it would overlap an earlier text.
   * @type {(x: number, y: number, text: string, anchor: string) => boolean}
   */
  reserve(x, y, text, anchor) {
    const width = text.length * LETTER_WIDTH + 4;
    const start = x - width * { start: 0, middle: 0.5, end: 1 }[anchor];
    const free = this.labels.every(([left, right, baseline]) =>
      start > right || start + width < left || Math.abs(y - baseline) > 10);
    if (free) {
      this.labels.push([start, start + width, y]);
    }
    return free;
  }

  /**
   * Labels a point on the side that has more room, unless the label would overlap another.
   * @type {(x: number, y: number, text: string, kind?: string) => void}
   */
  label(x, y, text, kind = "") {
    const [side, anchor] = x > (this.left + this.right) / 2 ? [-8, "end"] : [8, "start"];
    const short = text.length > 26 ? `${text.slice(0, 25)}…` : text;
    const shift = [3.5, -5, 12].find((dy) => this.reserve(x + side, y + dy, short, anchor));
    if (shift !== undefined) {
      this.text(x + side, y + shift, short, anchor, `label ${kind}`);
    }
  }

  /** @type {(x: number, y: number, kind: string, hint: string, radius?: number) => void} */
  dot(x, y, kind, hint, radius = 3.2) {
    this.add("circle", { cx: this.x(x), cy: this.y(y), r: radius, class: `dot ${kind}` }, hint);
  }

  /** @type {(from: number, to: number, y: number, kind: string, hint: string) => void} */
  bar(from, to, y, kind, hint) {
    const height = Math.max(this.bottom - this.y(y), 1.5);
    const width = (this.x(to) - this.x(from)) * 0.86;
    const x = (this.x(from) + this.x(to) - width) / 2;
    this.add("rect", { x, y: this.bottom - height, width, height, class: `bar ${kind}` }, hint);
  }

  /** @type {(points: number[][], kind: string) => void} */
  line(points, kind) {
    const corners = points.map(([x, y]) => `${this.x(x)},${this.y(y)}`);
    this.add("polyline", { points: corners.join(" "), class: kind });
  }

  /**
   * A line that the marks are to be measured against, named at its end.
   * @type {(points: number[][], name: string) => void}
   */
  limit(points, name) {
    const [x, y] = points.at(-1);
    if (points.every((point) => point[0] === x)) {
      this.segment(this.x(x) - 12, this.y(y), this.x(x) + 12, this.y(y), "limit");
    } else {
      this.line(points, "limit");
    }
    this.label(this.x(x) + 8, this.y(y) - 9, name, "of-limit");
  }

  /**
   * Draws a dash at the error that one element was allowed.
   * @type {(x: number, y: number) => void}
   */
  allowance(x, y) {
    this.segment(this.x(x) - 3.5, this.y(y), this.x(x) + 3.5, this.y(y), "allowance");
  }

  /**
   * An upright line with a name above it.
   * @type {(x: number, name: string) => void}
   */
  marker(x, name) {
    const at = this.x(x);
    this.segment(at, this.top - 4, at, this.bottom, "marker");
    const half = (name.length * LETTER_WIDTH) / 2;
    this.text(Math.min(at, this.right + 12 - half), this.top - 7, name, "middle", "label");
  }
}
