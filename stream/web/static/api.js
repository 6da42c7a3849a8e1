import { byId } from "./dom.js";

let signingIn = null;

// A link may carry the token after its #, which browsers never send. It is taken out of the address at once.
if (location.hash.startsWith("#token=")) {
  sessionStorage.token = decodeURIComponent(location.hash.slice("#token=".length));
  history.replaceState(null, "", location.pathname);
}

function askForToken() {
  signingIn ??= new Promise((resolve) => {
    byId("sign-in").onclose = () => {
      if (byId("token").validity.valid) sessionStorage.token = byId("token").value;
      byId("token").value = "";
      signingIn = null;
      resolve();
    };
    byId("sign-in").showModal();
  });
  return signingIn;
}

async function request(path, parameters, signal) {
  const given = Object.entries(parameters).filter(([, value]) => value != null);
  for (;;) {
    const headers = sessionStorage.token ? { Authorization: `Bearer ${sessionStorage.token}` } : {};
    const response = await fetch(`v1/${path}?${new URLSearchParams(given)}`, { headers, signal }).catch((cause) => {
      throw new Error("The worker does not answer", { cause });
    });
    if (response.ok) return response;
    if (response.status !== 401) throw new Error((await response.json()).error);
    await askForToken();
  }
}

export async function get(path, parameters = {}) {
  return (await request(path, parameters)).json();
}

/** Yields arrays of annotations. It reads the events itself, as EventSource cannot send the token. */
export async function* annotations(parameters, signal) {
  const reader = (await request("stream", parameters, signal)).body.pipeThrough(new TextDecoderStream()).getReader();
  let rest = "";
  for (let chunk = await reader.read(); !chunk.done; chunk = await reader.read()) {
    const events = (rest + chunk.value).split("\n\n");
    rest = events.pop();
    yield events.filter((event) => event.startsWith("data: ")).map((event) => JSON.parse(event.slice(6)));
  }
}

/** Leaflet's bounds as the API's `bbox`. */
export function boxOf(bounds) {
  const wrapped = (lon) => L.Util.wrapNum(lon, [-180, 180], true);
  const [west, east] = bounds.getEast() - bounds.getWest() >= 360 ? [-180, 180] : [bounds.getWest(), bounds.getEast()].map(wrapped);
  return [west, Math.max(bounds.getSouth(), -90), east, Math.min(bounds.getNorth(), 90)].map((degrees) => degrees.toFixed(6)).join();
}
