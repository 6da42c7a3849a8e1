import { get } from "./api.js";
import { Details } from "./details.js";
import { byId, make, wait } from "./dom.js";
import { Ground } from "./ground.js";
import { Live } from "./live.js";
import { Overview } from "./overview.js";

const REFRESH_MS = 2000;

/** The box of most of the places, so that a few far ones do not shrink the city. */
function heartOf({ lat, lon }) {
  const [lats, lons] = [lat, lon].map((values) => Float64Array.from(values).sort());
  return [0.01, 0.99].map((share) => [lats, lons].map((sorted) => sorted[Math.floor(share * sorted.length)]));
}

async function start(status) {
  const [west, south, east, north] = status.bounds;
  const places = await get("map/places", { bbox: status.bounds.map((degrees) => degrees.toFixed(6)).join() });
  const map = L.map("map", { zoomControl: false, attributionControl: false, zoomSnap: 0.1, minZoom: 2, maxZoom: 19, worldCopyJump: true });
  const heart = places.lat.length > 1 ? heartOf(places) : [[south, west], [north, east]];
  map.fitBounds(heart, { paddingTopLeft: [10, 50], paddingBottomRight: [10, 40], maxZoom: 16 });
  if (status.basemap) {
    L.tileLayer(status.basemap.url, { maxZoom: 19 }).addTo(map);
    L.control.attribution({ prefix: false }).addAttribution(make("span", {}, status.basemap.credit).innerHTML).addTo(map);
  }
  L.control.zoom({ position: "bottomright" }).addTo(map);

  const [ground, plainLegend] = [new Ground(map), byId("legend-cells").textContent];
  const details = new Details(map, (tag, cells) => {
    if (tag || ground.found) ground.update({ found: tag && new Map(cells.map(({ cell, p }) => [cell, p])) });
    live.follow(tag);
    byId("tag").value = tag ?? "";
    byId("legend").classList.toggle("searching", tag !== null);
    byId("legend-cells").textContent = tag ? `Brighter where #${tag} is likelier` : plainLegend;
  });
  const live = new Live(map, (id) => details.showPlace(id));
  listen(map, ground, details);
  return new Overview(map, ground, details);
}

function listen(map, ground, details) {
  const showCell = (point) => details.showCell({ lat: Math.max(-90, Math.min(point.lat, 90)), lon: point.wrap().lng });
  map.on("click", ({ latlng, containerPoint }) => {
    const place = ground.busiest.find(({ lat, lon }) => map.latLngToContainerPoint([lat, lon]).distanceTo(containerPoint) < 7);
    if (place) details.showPlace(place.id);
    else showCell(latlng);
  });
  byId("search").onsubmit = (event) => {
    event.preventDefault();
    const text = byId("tag").value.trim();
    if (text) details.showTag(text);
    else details.close();
  };
  document.addEventListener("keydown", (event) => {
    if (event.key === "Escape") details.close();
    if (event.key === "Enter" && event.target === map.getContainer()) showCell(map.getCenter());
    if (event.key === "/" && !event.target.matches("input")) {
      event.preventDefault();
      byId("tag").select();
    }
  });
}

function showState(className, text) {
  if (byId("state").textContent !== text) Object.assign(byId("state"), { className, textContent: text });
}

byId("search").onsubmit = (event) => event.preventDefault(); // until the map has started
for (let overview = null; ; await wait(REFRESH_MS)) {
  if (overview && document.hidden) continue;
  try {
    const status = await get("status");
    overview ??= await start(status);
    await overview.refresh(status);
    showState("live", "Live");
  } catch (error) {
    showState("trouble", error.message);
  }
}
