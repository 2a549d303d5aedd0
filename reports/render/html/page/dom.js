// Making elements. Strings only ever become text nodes and attributes, never markup.

/** @typedef {Record<string, string | number>} Attributes */

/**
 * @template {Element} T
 * @param {T} node
 * @param {Attributes} attributes
 * @param {(Node | string)[]} children
 * @returns {T}
 */
function filled(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    node.setAttribute(name, String(value));
  }
  node.append(...children);
  return node;
}

/** @type {(tag: string, attributes?: Attributes, ...children: (Node | string)[]) => HTMLElement} */
const make = (tag, attributes = {}, ...children) =>
  filled(document.createElement(tag), attributes, children);

/** @type {(tag: string, attributes?: Attributes, ...children: (Node | string)[]) => SVGElement} */
const shape = (tag, attributes = {}, ...children) =>
  filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

/** @type {(name: string, title: string, drawing: Element, caption: string) => HTMLElement} */
const figure = (name, title, drawing, caption) =>
  make("figure", { "data-plot": name }, make("h4", {}, title), drawing,
    make("figcaption", {}, caption));

/** @type {(name: string, title: string, reason: string) => HTMLElement} */
const emptyFigure = (name, title, reason) =>
  figure(name, title, make("p", { class: "empty" }, reason), "");
