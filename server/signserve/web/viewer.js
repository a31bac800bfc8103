// The drawn signer's card: a demonstration as it loads, plays or fails, and how it is played.

import { $, report } from "./dom.js";
import { explain } from "./messages.js";
import { Player } from "./player.js";

const SLOW = 0.35;
const PRIVATE = "This sign was taught from someone's own recording, which your sign-in may not see.";
const FOR_GOOD = ["no_demonstration", "needs_key"]; // trying again would not help

const player = new Player($("demonstration"));
let request;

function draw(file, note, failed = false) {
  player.play(file);
  $("description").textContent = file?.description ?? "";
  report($("shown-note"), note, failed);
}

/** `load` promises a keypoint file, and `noteOn` gives the words beneath it. With no `load`, nothing is shown. */
export async function view(title, load, noteOn) {
  const mine = (request = Symbol());
  const isNew = title !== $("shown").textContent || !$("retry").hidden;
  $("shown").textContent = title;
  $("retry").hidden = true;
  if (!load) return draw(null, "");
  if (isNew) draw(null, "Loading…");
  try {
    const file = await load();
    if (mine === request) draw(file, noteOn(file));
  } catch (error) {
    if (mine !== request) return;
    $("retry").hidden = FOR_GOOD.includes(error.code);
    $("retry").onclick = () => view(title, load, noteOn);
    draw(null, error.code === "needs_key" ? PRIVATE : explain(error), !$("retry").hidden);
  }
}

export const bringIntoView = () => $("demonstration").scrollIntoView({ block: "nearest" });

$("slow").onchange = () => (player.speed = $("slow").checked ? SLOW : 1);
$("still").onchange = () => (player.paused = $("still").checked);
$("large").onchange = () => {
  $("panels").classList.toggle("large", $("large").checked);
  bringIntoView();
};
player.paused = $("still").checked = matchMedia("(prefers-reduced-motion: reduce)").matches;
