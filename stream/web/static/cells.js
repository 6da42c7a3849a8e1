import { worldX, worldY } from "./sheet.js";

/** The cells of /v1/map/cells, projected once into typed arrays. */
export class Cells {
  constructor(layer = { cell: [], community: [], posts: [], label: [], outline: [], truncated: false }) {
    Object.assign(this, layer);
    this.count = this.cell.length;
    [this.x, this.y, this.radius] = [0, 1, 2].map(() => new Float64Array(this.count));
    this.outline.forEach((corners, row) => {
      const [south, north] = [Math.min, Math.max].map((pick) => worldY(pick(corners[1], corners[3], corners[5], corners[7], corners[9], corners.at(-1))));
      let lon = 0;
      for (let at = 0; at < corners.length; at += 2) lon += corners[at];
      this.x[row] = worldX(lon / (corners.length / 2));
      this.y[row] = (south + north) / 2;
      this.radius[row] = (south - north) / 2;
    });
    this.hearts = this.#findHearts();
  }

  /** For each community, the row of the cell nearest to the middle of its busy part. */
  #findHearts() {
    const sums = new Map();
    this.community.forEach((id, row) => {
      if (!sums.has(id)) sums.set(id, { row, x: 0, y: 0, weight: 0 });
      const [sum, weight] = [sums.get(id), Math.log(1.1 + this.posts[row])];
      sum.x += weight * this.x[row];
      sum.y += weight * this.y[row];
      sum.weight += weight;
    });
    this.community.forEach((id, row) => {
      const sum = sums.get(id);
      const away = (at) => Math.hypot(this.x[at] - sum.x / sum.weight, this.y[at] - sum.y / sum.weight);
      if (away(row) < away(sum.row)) sum.row = row;
    });
    return new Map([...sums].map(([id, { row }]) => [id, row]));
  }

  /** Adds a cell's outline to the path, drawn in by `gap` pixels. */
  trace(context, frame, row, gap) {
    const [corners, x, y] = [this.outline[row], frame.x(this.x[row]), frame.y(this.y[row])];
    const scale = frame.scale - gap / this.radius[row];
    for (let at = 0; at < corners.length; at += 2) {
      context.lineTo(x + (worldX(corners[at]) - this.x[row]) * scale, y + (worldY(corners[at + 1]) - this.y[row]) * scale);
    }
  }
}
