// Small pieces that the page's parts share. Text is only ever set as text, so a gloss cannot become markup.

export const $ = (id) => document.getElementById(id);

export function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

export const button = (text, onclick, properties) => element("button", { onclick, ...properties }, text);

/** Shows `text`, or hides the element if there is none. */
export function show(target, text) {
  target.textContent = text ?? "";
  target.hidden = !text;
}

export function report(target, text, failed = false) {
  target.textContent = text;
  target.classList.toggle("failed", failed);
}

export function showGuesses(list, guesses) {
  const row = ({ gloss, also, confidence }) =>
    element(
      "li",
      {},
      element("span", {}, [gloss, ...also].join(" / ")),
      element("progress", { value: confidence, ariaHidden: "true" }),
      element("span", {}, `${Math.round(100 * confidence)}%`),
    );
  list.replaceChildren(...guesses.map(row));
}

export function save(blob, name) {
  const link = element("a", { href: URL.createObjectURL(blob), download: name });
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60000);
}
