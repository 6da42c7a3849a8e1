// A sample of the stream, shown at three paces: sparks for all of it, a list to skim, and a callout to read.

import { annotations } from "./api.js";
import { byId, make, wait } from "./dom.js";
import { postCard } from "./posts.js";
import { Sparks } from "./sparks.js";

const SAMPLE_A_SECOND = 100;
const LISTED = 10;
const LIST_EVERY_MS = 1100;
const CALLOUT_MS = 4000;

export class Live {
  #map;
  #openPlace;
  #sparks;
  #tag = null;
  #paused = false;
  #connection = new AbortController();
  #waiting = [];
  #callout = null;

  constructor(map, openPlace) {
    [this.#map, this.#openPlace, this.#sparks] = [map, openPlace, new Sparks(map)];
    byId("pause").onclick = () => {
      this.#paused = !this.#paused;
      byId("pause").textContent = this.#paused ? "Resume" : "Pause";
      this.#reconnect();
    };
    document.addEventListener("visibilitychange", () => this.#reconnect());
    map.on("movestart", () => this.#callout?.remove());
    setInterval(() => this.#list(), LIST_EVERY_MS);
    this.#reconnect();
  }

  /** Shows only posts with this tag, or all if it is null. */
  follow(tag) {
    if (tag === this.#tag) return;
    this.#tag = tag;
    byId("feed-title").textContent = tag ? `Arriving with #${tag}` : "Arriving now";
    byId("feed").replaceChildren();
    this.#reconnect();
  }

  /** A hidden or paused page leaves the stream, so that the worker can stop reading it. */
  async #reconnect() {
    this.#connection.abort();
    this.#waiting = [];
    const { signal } = (this.#connection = new AbortController());
    while (!signal.aborted && !this.#paused && !document.hidden) {
      try {
        for await (const posts of annotations({ rate: SAMPLE_A_SECOND, tag: this.#tag }, signal)) this.#receive(posts);
      } catch {
        // The status line says what is wrong.
      }
      await wait(2000);
    }
  }

  #receive(posts) {
    this.#sparks.add(posts);
    this.#waiting = [...this.#waiting, ...posts].slice(-SAMPLE_A_SECOND);
    while (byId("feed").children.length < LISTED && this.#waiting.length && this.#list());
    if (!this.#callout) this.#callOut(posts);
  }

  /** Lists the newest post, a linked one if the last was not or by chance, unless someone is reading the list. */
  #list() {
    const feed = byId("feed");
    if (!this.#waiting.length || (feed.children.length && feed.matches(":hover, :focus-within"))) return false;
    const wantLinked = !feed.firstChild?.querySelector(".linked") || Math.random() < 0.5;
    const [post] = this.#waiting.splice(this.#waiting.findLastIndex((each) => each.poi || !wantLinked), 1);
    feed.prepend(make("li", {}, postCard(post, this.#openPlace)));
    feed.children[LISTED]?.remove();
    return true;
  }

  async #callOut(posts) {
    const size = this.#map.getSize();
    const room = L.bounds([115, 140], [size.x - 115, size.y - 70]);
    const post = posts.findLast(({ poi }) => poi && room.contains(this.#map.latLngToContainerPoint([poi.lat, poi.lon])));
    if (!post) return;
    const settings = { className: "callout", direction: "top", offset: [0, -6], opacity: 1, permanent: true };
    this.#callout = L.tooltip([post.poi.lat, post.poi.lon], { ...settings, content: postCard(post) }).addTo(this.#map);
    await wait(CALLOUT_MS);
    this.#callout.remove();
    this.#callout = null;
  }
}
