// A list of signs to choose from. It is one stop for the Tab key, however long, and arrow keys move within it.

import { button, element } from "./dom.js";
import { state, watch } from "./state.js";

const drawn = new WeakMap();

/** Each of `items` has a `gloss`, and perhaps a `note`, `taught`, and another `value` to pick. */
export function fillChips(list, items, onPick) {
  if (drawn.get(list) === JSON.stringify(items)) return;
  drawn.set(list, JSON.stringify(items));
  const chips = items.map(({ gloss, note, taught, value = gloss }, n) => {
    const chip = button(gloss, () => onPick(value, list.id), { value, tabIndex: n ? -1 : 0, className: taught ? "taught" : "" });
    if (note) chip.append(" ", element("span", { className: "aside" }, note));
    return mark(chip);
  });
  list.replaceChildren(...chips.map((chip) => element("li", {}, chip)));
  list.onkeydown = (event) => {
    const next = neighbour(chips, event.target, event.key);
    if (next) event.preventDefault();
    next?.focus();
  };
  for (const chip of chips) chip.onfocus = () => chips.forEach((each) => (each.tabIndex = each === chip ? 0 : -1));
}

function neighbour(chips, from, key) {
  const place = chips.indexOf(from);
  const { offsetTop, offsetLeft } = from;
  const isBelow = (chip) => chip.offsetTop > offsetTop && chip.offsetLeft + chip.offsetWidth > offsetLeft;
  const isAbove = (chip) => chip.offsetTop < offsetTop && chip.offsetLeft <= offsetLeft;
  if (key === "ArrowDown") return chips.find(isBelow);
  if (key === "ArrowUp") return chips.findLast(isAbove);
  return { ArrowRight: chips[place + 1], ArrowLeft: chips[place - 1], Home: chips[0], End: chips.at(-1) }[key];
}

function mark(chip) {
  chip.ariaCurrent = chip.value === (state.scene === "desk" ? state.phrase?.signs : state.shown) ? "true" : null;
  return chip;
}

watch(["shown", "phrase", "scene"], () => document.querySelectorAll(".chips button").forEach(mark));
