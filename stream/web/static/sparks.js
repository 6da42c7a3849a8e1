// Posts as they arrive: a dot where each was sent, and a line and a ring to the place that it is about.

import { Frame, addSheet } from "./sheet.js";

const LIFE_MS = 2200;
const FRAME_MS = 33;
const MOST_SPARKS = 300;
const still = matchMedia("(prefers-reduced-motion: reduce)");

export class Sparks {
  #sparks = [];
  #frame;
  #context;
  #drawnAt = 0;

  constructor(map) {
    const sheet = addSheet(map);
    const pin = () => (this.#context = sheet.pin((this.#frame = new Frame(map))));
    map.on("moveend", pin);
    pin();
  }

  add(posts) {
    const [now, resting] = [performance.now(), !this.#sparks.length];
    const seen = posts.filter((post) => this.#frame.holds(...this.#frame.at(post))).slice(0, MOST_SPARKS - this.#sparks.length);
    this.#sparks.push(...seen.map((post) => ({ post, born: now + 300 * Math.random() }))); // they come in bursts
    if (resting && seen.length) requestAnimationFrame(this.#animate);
  }

  #animate = (now) => {
    if (now - this.#drawnAt >= FRAME_MS) {
      this.#drawnAt = now;
      this.#sparks = this.#sparks.filter(({ born }) => now - born < LIFE_MS);
      this.#context.clearRect(0, 0, this.#frame.width, this.#frame.height);
      for (const { post, born } of this.#sparks) if (now >= born) this.#draw(post, still.matches ? 0.3 : (now - born) / LIFE_MS);
    }
    if (this.#sparks.length) requestAnimationFrame(this.#animate);
  };

  #draw(post, age) {
    const [context, [x, y]] = [this.#context, this.#frame.at(post)];
    context.globalAlpha = (1 - age ** 2) * (post.poi ? 1 : 0.85);
    context.fillStyle = context.strokeStyle = post.poi ? "#ffc857" : "#fff";
    context.beginPath();
    context.arc(x, y, 2.6, 0, 2 * Math.PI);
    context.fill();
    if (!post.poi) return;
    const [[placeX, placeY], reached] = [this.#frame.at(post.poi), Math.min(age * 5, 1)];
    const radius = 3 + 9 * Math.sqrt(age);
    context.lineWidth = 1.8;
    context.beginPath();
    context.moveTo(x, y);
    context.lineTo(x + (placeX - x) * reached, y + (placeY - y) * reached);
    context.moveTo(placeX + radius, placeY);
    context.arc(placeX, placeY, radius, 0, 2 * Math.PI);
    context.stroke();
  }
}
