// Building elements. Names from a recording only ever become text nodes and attribute values.

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Record<string, string>} attributes
 * @param {(Node | string)[]} children
 */
export function element(tag, attributes = {}, ...children) {
  const made = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    made.setAttribute(name, value);
  }
  made.append(...children);
  return made;
}

/**
 * @param {string} text
 * @param {() => void} action
 * @param {Record<string, string>} attributes
 */
export function button(text, action, attributes = {}) {
  const made = element("button", { type: "button", "data-key": text, ...attributes }, text);
  made.addEventListener("click", action);
  return made;
}

/** @param {string} id @param {string} title @param {(Node | string)[]} children */
export const section = (id, title, ...children) =>
  element("section", { id }, element("h2", {}, title), ...children);

/** @param {(Node | string)[]} children */
export const hint = (...children) => element("p", { class: "hint" }, ...children);

/**
 * Replaces the children, and leaves the focus with the new one that has the same data-key.
 * @param {HTMLElement} parent
 * @param {(Node | string)[]} children
 */
export function refill(parent, children) {
  const focused = document.activeElement;
  const key = focused && parent.contains(focused) && focused.getAttribute("data-key");
  parent.replaceChildren(...children);
  const heir = key && parent.querySelector(`[data-key="${CSS.escape(key)}"]`);
  if (heir instanceof HTMLElement) {
    heir.focus({ preventScroll: true });
  }
}

/**
 * One of page.css, for the light or dark scheme that is in force.
 * @param {string} name
 */
export const colour = name => getComputedStyle(document.body).getPropertyValue(`--${name}`);

/**
 * Empties a canvas, gives it a height, and returns a pen that draws in CSS pixels.
 * @param {HTMLCanvasElement} canvas
 * @param {number} height
 */
export function startDrawing(canvas, height) {
  canvas.style.height = `${height}px`;
  const width = canvas.clientWidth;
  canvas.width = width * devicePixelRatio;
  canvas.height = height * devicePixelRatio;
  const pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.font = "11px system-ui, sans-serif";
  return { pen, width };
}

/**
 * Calls it whenever canvases must be drawn anew.
 * @param {() => void} redraw
 */
export function onRestyle(redraw) {
  let width = innerWidth;
  // A phone's height changes as it scrolls.
  addEventListener("resize", () => {
    if (innerWidth !== width) {
      width = innerWidth;
      redraw();
    }
  });
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", redraw);
}

/** @param {number} value @param {number} least @param {number} most */
export const clamp = (value, least, most) => Math.min(Math.max(value, least), most);
