// The panel over the map, which shows one cell, one place or one tag.

import { boxOf, get } from "./api.js";
import { bars, byId, make, refill } from "./dom.js";
import { communityColour, counted, moment, percent } from "./format.js";
import { postText } from "./posts.js";

const byScore = ({ score, users, count }) => [score, users ? counted(users, "user") : count ? counted(count, "use") : "nearby"];
const RANKINGS = [
  ["likely", "Likely", "what you would hear here", (entry) => [entry.p, percent(entry.p)]],
  ["distinctive", "Distinctive", "more here than elsewhere", byScore],
  ["rising", "Rising", "more now than before", byScore],
];
const WIDEST_CELL_M = 1_800_000; // of a square that roughly fills a cell at resolution 0
const CHOSEN = { color: "#fff", weight: 2.5, fill: false, interactive: false };

const heading = (title, summary) => [make("h2", { id: "details-title", dir: "auto" }, title), make("p.summary", {}, summary)];
const subheading = (title, meaning) => make("h3", {}, title, make("small", {}, meaning));

function list(items, colour, whenEmpty) {
  const element = make("ol.bars", { "--colour": colour }, ...items);
  element.dataset.empty = whenEmpty;
  return element;
}

/** A cell is named after the busiest place near its middle. An H3 index's second digit is its resolution. */
async function nameOf({ cell, lat, lon }) {
  const across = WIDEST_CELL_M / Math.sqrt(7) ** parseInt(cell[1], 16);
  const [landmark] = (await get("places", { bbox: boxOf(L.latLng(lat, lon).toBounds(across)), limit: 1 })).places;
  return landmark ? `Around ${landmark.name}` : `${lat.toFixed(3)}, ${lon.toFixed(3)}`;
}

export class Details {
  #map;
  #onTag;
  #mark = null;
  #turn = 0;
  #opener = null;

  /** `onTag` is told of the tag being shown and its cells, or of null when the panel closes. */
  constructor(map, onTag) {
    [this.#map, this.#onTag] = [map, onTag];
    byId("close").onclick = () => this.close();
  }

  close() {
    this.#turn++;
    this.#mark?.remove();
    if (byId("details").contains(document.activeElement)) this.#opener?.focus({ preventScroll: true });
    byId("details").hidden = true;
    this.#onTag(null);
  }

  /** The cell that holds a point. */
  showCell({ lat, lon }) {
    return this.#show(async () => {
      const [feature] = (await get("estimates", { lat, lon, top: 5, format: "geojson" })).features;
      if (!feature) return { content: heading("A quiet area", "No post in the window has a tag here, or next to here.") };
      const [estimate, mark] = [feature.properties, L.geoJSON(feature, { style: CHOSEN, interactive: false })];
      const seen = estimate.posts ? `${counted(estimate.posts, "tagged post")}, ${counted(estimate.users, "user")}` : "No posts with a tag; estimated from its surroundings";
      const rankings = RANKINGS.flatMap(([key, title, meaning, measure]) => {
        const rows = (estimate[key] ?? estimate.tags).map((entry) => {
          const [value, figure] = measure(entry);
          return { name: `#${entry.tag}`, value, figure, onclick: () => this.showTag(entry.tag) };
        });
        return [subheading(title, meaning), list(bars(rows), communityColour(estimate.community), "Nothing stands out.")];
      });
      const content = [...heading(await nameOf(estimate), `${seen} · community\u00a0${estimate.community}`), ...rankings];
      return { mark, content, onShown: () => this.#reveal(mark.getBounds().getCenter()) };
    });
  }

  showPlace(id) {
    return this.#show(async () => {
      const place = await get(`places/${encodeURIComponent(id)}`);
      const posts = place.recent_posts.map((post) => {
        const verdict = make("p.verdict", {}, make("span", {}, moment(post.created_at)), percent(post.confidence));
        return make("div.post.linked", {}, postText(post.text), verdict);
      });
      const joins = place.recent_posts.flatMap((post) => [
        L.polyline([[post.lat, post.lon], [place.lat, place.lon]], { ...CHOSEN, color: "#ffc857", weight: 1.5 }),
        L.circleMarker([post.lat, post.lon], { ...CHOSEN, color: "#ffc857", radius: 1.5, weight: 3 }),
      ]);
      const content = [
        ...heading(place.name, [place.category, `${counted(place.posts, "post")} in the window`].filter(Boolean).join(" · ")),
        subheading("Top words", "learned by the model"),
        make("div.chips", {}, ...place.top_words.map(({ word }) => make("span.chip", {}, word))),
        ...(posts.length ? [subheading("Recent posts", "and the link’s confidence"), ...posts] : []),
      ];
      const mark = L.layerGroup([...joins, L.circleMarker([place.lat, place.lon], { ...CHOSEN, radius: 8 })]);
      return { mark, content, onShown: () => this.#map.setView([place.lat, place.lon], Math.max(this.#map.getZoom(), 17)) };
    });
  }

  showTag(text) {
    return this.#show(async () => {
      const { tag, cells, truncated } = await get(`tags/${encodeURIComponent(text)}`, { limit: 10_000 });
      const rows = await Promise.all(cells.slice(0, 5).map(async (cell) => ({
        name: await nameOf(cell),
        value: cell.p,
        figure: percent(cell.p),
        onclick: () => this.showCell(cell),
      })));
      const summary = cells.length ? `Among the top tags of ${truncated ? "over " : ""}${counted(cells.length, "area")}` : "No area has it among its top tags.";
      const content = [...heading(`#${tag}`, summary), ...(rows.length ? [subheading("Where it lives", "share of the area’s tags"), list(bars(rows), "var(--area)", "")] : [])];
      const onShown = () => {
        this.#onTag(tag, cells);
        if (cells.length) this.#reveal([cells[0].lat, cells[0].lon]);
      };
      return { content, onShown };
    });
  }

  /** Only the newest request may fill the panel. */
  async #show(load) {
    const [turn, panel] = [++this.#turn, byId("details")];
    const { content, mark, onShown } = await load().catch((error) => ({ content: heading("Nothing to show", error.message) }));
    if (turn !== this.#turn) return;
    if (!panel.contains(document.activeElement)) this.#opener = document.activeElement;
    this.#mark?.remove();
    this.#mark = mark?.addTo(this.#map);
    refill(byId("details-body"), ...content);
    panel.hidden = false;
    panel.scrollTop = 0;
    window.scrollTo(0, 0); // on a phone, the map may have been scrolled away
    panel.focus({ preventScroll: true });
    onShown?.();
  }

  /** Moves the map, if need be, so that the panel does not hide the point. */
  #reveal(point) {
    const [map, panel] = [this.#map.getContainer(), byId("details")].map((element) => element.getBoundingClientRect());
    const hidden = panel.width < map.width ? [map.right - panel.left, 0] : [0, Math.max(map.bottom - panel.top, 0)];
    this.#map.panInside(point, { paddingTopLeft: [50, 90], paddingBottomRight: L.point(hidden).add([50, 50]) });
  }
}
