// Drawing on Leaflet with plain 2D canvases, which stay quick on machines that have no GPU.

/** Web Mercator, with the world as the unit square. */
export const worldX = (lon) => lon / 360 + 0.5;
export const worldY = (lat) => 0.5 - Math.asinh(Math.tan((Math.max(-89, Math.min(89, lat)) * Math.PI) / 180)) / (2 * Math.PI);

/** The part of the world that the map shows now, plus a margin, and its pixels. */
export class Frame {
  constructor(map, margin = 0) {
    const shown = map.getPixelBounds();
    this.inset = shown.getSize().multiplyBy(margin).round();
    const [first, last] = [shown.min.subtract(this.inset), shown.max.add(this.inset)];
    this.bounds = L.latLngBounds(map.unproject(first), map.unproject(last));
    this.scale = map.options.crs.scale(map.getZoom());
    [this.left, this.top, this.width, this.height] = [first.x, first.y, last.x - first.x, last.y - first.y];
    this.middle = (first.x + last.x) / 2 / this.scale;
  }

  /** The pixel column of whichever copy of the world is nearest. */
  x(x) {
    return (x - Math.round(x - this.middle)) * this.scale - this.left;
  }

  y(y) {
    return y * this.scale - this.top;
  }

  at({ lat, lon }) {
    return [this.x(worldX(lon)), this.y(worldY(lat))];
  }

  holds(x, y, reach = 0) {
    return x > -reach && y > -reach && x < this.width + reach && y < this.height + reach;
  }

  /** Sizes a canvas to the frame, and returns its context in CSS pixels. */
  context(canvas, settings) {
    const density = Math.min(devicePixelRatio, 2);
    [canvas.width, canvas.height] = [this.width * density, this.height * density];
    const context = canvas.getContext("2d", settings);
    context.scale(density, density);
    return context;
  }
}

/** A canvas pinned to the ground, which Leaflet moves and scales until it is next drawn. */
export function addSheet(map) {
  const canvas = document.createElement("canvas");
  const overlay = L.svgOverlay(canvas, map.getBounds()).addTo(map); // it takes any element
  return {
    pin(frame) {
      overlay.setBounds(frame.bounds);
      return frame.context(canvas);
    },
  };
}
