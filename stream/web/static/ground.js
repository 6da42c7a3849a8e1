// The still part of the map. It is painted off screen a slice at a time, so that no amount of cells blocks the page.

import { Cells } from "./cells.js";
import { wait } from "./dom.js";
import { communityColour } from "./format.js";
import { paintLabels } from "./labels.js";
import { Frame, addSheet, worldX, worldY } from "./sheet.js";

const SHAPES_A_SLICE = 2000;
const SMALLEST_HEXAGON_PX = 3;
const FOUND = "#4fd6c8";
const NOT_FOUND = "#56658a";

export class Ground {
  cells = new Cells();
  places = { lat: [], lon: [], truncated: false };
  communities = [];
  busiest = [];
  /** During a search, the tag's probability in each cell that lists it. */
  found = null;

  #map;
  #sheet;
  #draft = document.createElement("canvas");
  #painting = 0;
  #painted = null;

  constructor(map) {
    this.#map = map;
    this.#sheet = addSheet(map);
    map.on("moveend", () => this.update());
  }

  async update(changes = {}) {
    Object.assign(this, changes);
    const [turn, frame] = [++this.#painting, new Frame(this.#map, 0.15)];
    this.#painted = null;
    const context = frame.context(this.#draft, { willReadFrequently: true });
    for (const steps of [this.#paintCells(context, frame), this.#paintPlaces(context, frame)]) {
      while (!steps.next().done) {
        context.getImageData(0, 0, 1, 1); // makes the browser paint this slice now, not all of them at the end
        await wait(0);
        if (turn !== this.#painting) return;
      }
    }
    this.#painted = frame;
    this.relabel();
    this.#map.getContainer().dataset.cells = this.cells.count;
  }

  relabel(changes = {}) {
    Object.assign(this, changes);
    const frame = this.#painted;
    if (!frame?.width || !frame.height) return;
    const context = this.#sheet.pin(frame);
    context.drawImage(this.#draft, 0, 0, frame.width, frame.height);
    paintLabels(context, frame, this);
  }

  *#paintCells(context, frame) {
    const { cells, found } = this;
    const busy = Math.log1p(cells.posts[Math.floor(cells.count / 50)] || 1); // they come busiest first
    const likeliest = found?.values().next().value;
    const colours = new Map([...new Set(cells.community)].map((id) => [id, communityColour(id)]));
    let drawn = 0;
    for (let row = 0; row < cells.count; row++) {
      const [x, y, radius] = [frame.x(cells.x[row]), frame.y(cells.y[row]), cells.radius[row] * frame.scale];
      if (!frame.holds(x, y, 1.2 * radius)) continue;
      const p = found?.get(cells.cell[row]);
      const activity = Math.min(Math.log1p(cells.posts[row]) / busy, 1);
      context.fillStyle = !found ? colours.get(cells.community[row]) : p === undefined ? NOT_FOUND : FOUND;
      const opacity = !found ? 0.15 + 0.55 * activity ** 2 : p === undefined ? 0.18 : 0.14 + 0.7 * (p / likeliest);
      if (radius < SMALLEST_HEXAGON_PX) {
        const side = Math.max(1.7 * radius, 1.5);
        context.globalAlpha = Math.min(1.6 * opacity, 1);
        context.fillRect(x - side / 2, y - side / 2, side, side);
      } else {
        context.globalAlpha = opacity * (radius > 150 ? 0.6 : 1);
        context.beginPath();
        cells.trace(context, frame, row, Math.min(radius / 14, 1.5));
        context.fill();
      }
      if (++drawn % SHAPES_A_SLICE === 0) yield;
    }
  }

  *#paintPlaces(context, frame) {
    const { lat, lon } = this.places;
    const side = Math.min(Math.max((Math.log2(frame.scale) - 18.5) / 1.9, 1), 3.5);
    context.fillStyle = "#e6edfa";
    context.globalAlpha = lat.length > 20_000 && side < 2 ? 0.25 : 0.42;
    for (let row = 0; row < lat.length; row++) {
      const [x, y] = [frame.x(worldX(lon[row])), frame.y(worldY(lat[row]))];
      if (frame.holds(x, y)) context.fillRect(x - side / 2, y - side / 2, side, side);
      if (row % (4 * SHAPES_A_SLICE) === 0) yield;
    }
  }
}
