// Elements are only ever built here, from text nodes, so nothing that a post says can become markup.

export const byId = (id) => document.getElementById(id);
export const wait = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

/** `make("p.text", { dir: "auto" }, "words", child)`. Properties that start with `--` are CSS variables. */
export function make(selector, properties = {}, ...children) {
  const [name, ...classes] = selector.split(".");
  const element = document.createElement(name);
  element.classList.add(...classes);
  for (const [key, value] of Object.entries(properties)) {
    if (key.startsWith("--")) element.style.setProperty(key, value);
    else element[key] = value;
  }
  element.append(...children);
  return element;
}

/** Replaces an element's children, and keeps the keyboard's place among their buttons. */
export function refill(element, ...children) {
  const position = [...element.querySelectorAll("button")].indexOf(document.activeElement);
  element.replaceChildren(...children);
  element.querySelectorAll("button")[position]?.focus({ preventScroll: true });
}

/** A list of buttons, each over a bar as long as its share of the largest value. */
export function bars(rows) {
  const largest = Math.max(...rows.map((row) => row.value), Number.MIN_VALUE);
  return rows.map(({ name, value, figure, onclick }) => {
    const parts = [make("span.name", { dir: "auto" }, name), make("span.figure", {}, figure)];
    return make("li", {}, make("button", { onclick, "--share": `${(100 * value) / largest}%` }, ...parts));
  });
}
