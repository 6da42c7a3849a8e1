import { make } from "./dom.js";
import { percent } from "./format.js";

const HASHTAG = /([#＃][\p{L}\p{M}\p{N}_]+)/u;
const LONGEST_TEXT = 400;

export function postText(text) {
  const pieces = text.slice(0, LONGEST_TEXT).split(HASHTAG);
  return make("p.text", { dir: "auto" }, ...pieces.map((piece, index) => (index % 2 ? make("em", {}, piece) : piece)));
}

/** A post above the place that it is about, which is a button if there is something to call. */
export function postCard({ text, poi, related }, openPlace) {
  if (!poi) {
    return make("div.post", {}, postText(text), make("p.verdict", {}, related ? "About a place, but not sure which" : "Not about a place"));
  }
  const parts = ["↳", make("b", { dir: "auto" }, poi.name), make("span", { dir: "auto" }, poi.category ?? ""), percent(poi.confidence)];
  const verdict = openPlace ? make("button.verdict", { onclick: () => openPlace(poi.id) }, ...parts) : make("p.verdict", {}, ...parts);
  return make("div.post.linked", {}, postText(text), verdict);
}
