// Keeps the figures, the busiest places and the map's layers up to date.

import { boxOf, get } from "./api.js";
import { Cells } from "./cells.js";
import { bars, byId, make, refill } from "./dom.js";
import { communityColour, counted, span, whole } from "./format.js";

const RATE_OVER_READINGS = 4;
const BUSIEST = 6;

export class Overview {
  #map;
  #ground;
  #details;
  #readings = [];
  #model = null;
  #revision = null;
  #cellsDueAt = 0;
  #movedAway = false;

  constructor(map, ground, details) {
    [this.#map, this.#ground, this.#details] = [map, ground, details];
    map.on("moveend", () => (this.#movedAway = true));
  }

  async refresh(status) {
    this.#showFigures(status);
    const moved = this.#movedAway;
    this.#movedAway = false;
    if (status.model !== this.#model || (moved && this.#ground.places.partial)) {
      this.#ground.update({ places: await this.#layer("places", this.#ground.places) });
      this.#model = status.model;
    }
    if ((status.revision !== this.#revision && performance.now() > this.#cellsDueAt) || (moved && this.#ground.cells.partial)) {
      await this.#loadCells();
      this.#revision = status.revision;
    }
    this.#showBusiest((await get("places", { limit: BUSIEST })).places);
  }

  /** A layer that is too large to send whole is fetched from then on for the part in view. */
  async #layer(name, { partial }) {
    const layer = await get(`map/${name}`, { bbox: partial ? boxOf(this.#map.getBounds().pad(0.15)) : null });
    return { ...layer, partial: partial || layer.truncated };
  }

  async #loadCells() {
    const [layer, { communities }] = await Promise.all([this.#layer("cells", this.#ground.cells), get("communities")]);
    communities.sort((a, b) => b.posts - a.posts);
    this.#ground.update({ cells: new Cells(layer), communities });
    this.#cellsDueAt = performance.now() + layer.cell.length / 4; // a large map is fetched less often
    const chips = communities.filter(({ tags }) => tags.length).slice(0, 8).map(({ community, tags: [{ tag }] }) => {
      return make("button.chip", { onclick: () => this.#details.showTag(tag), "--colour": communityColour(community, 0.84) }, `#${tag}`);
    });
    refill(byId("suggestions"), ...chips);
    const known = new Set(communities.flatMap(({ tags }) => tags.map(({ tag }) => tag)));
    if (document.activeElement !== byId("tag")) byId("known-tags").replaceChildren(...[...known].map((value) => make("option", { value })));
  }

  #showFigures(status) {
    this.#readings = [...this.#readings, status].slice(-RATE_OVER_READINGS);
    const [first] = this.#readings;
    if (first !== status) {
      const rate = Math.max(status.annotated - first.annotated, 0) / (status.time - first.time);
      byId("rate").textContent = rate > 0 && rate < 10 ? rate.toFixed(1) : whole(rate);
    }
    byId("lag").textContent = whole(status.lag);
    byId("model").textContent = status.model;
    byId("window").textContent = status.window ? span(status.window) : "";
  }

  #showBusiest(busiest) {
    const rows = busiest.map(({ id, name, posts }) => {
      return { name, value: posts, figure: counted(posts, "post"), onclick: () => this.#details.showPlace(id) };
    });
    refill(byId("busiest"), ...bars(rows));
    const idsOf = (places) => places.map(({ id }) => id).sort().join();
    if (idsOf(busiest) !== idsOf(this.#ground.busiest)) this.#ground.relabel({ busiest });
  }
}
