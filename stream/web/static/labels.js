// Names on the map. The more important are written first, and a label that would touch another is left out.

import { communityColour } from "./format.js";

const MOST_LABELS = 150;
const CELL_WITH_ROOM_PX = 52;

export function paintLabels(context, frame, { cells, communities, busiest, found }) {
  const taken = [];
  const family = getComputedStyle(document.body).fontFamily;
  Object.assign(context, { textAlign: "center", textBaseline: "middle", lineJoin: "round", lineWidth: 4, strokeStyle: "#0a0f1ad0" });

  function write(text, [x, y], size, weight, colour) {
    if (taken.length >= MOST_LABELS || !frame.holds(x, y)) return false;
    const shown = text.length > 28 ? `${text.slice(0, 27)}…` : text;
    context.font = `${weight} ${size}px ${family}`;
    const box = { x, y, across: context.measureText(shown).width / 2 + 4, down: size / 2 + 3 };
    if (taken.some((other) => Math.abs(other.x - x) < other.across + box.across && Math.abs(other.y - y) < other.down + box.down)) return false;
    taken.push(box);
    context.fillStyle = colour;
    context.strokeText(shown, x, y);
    context.fillText(shown, x, y);
    return true;
  }

  const close = cells.radius[0] * frame.scale > CELL_WITH_ROOM_PX;
  const size = frame.width < 700 ? 14 : 18;
  for (const community of found || close ? [] : communities) {
    const [first, ...others] = community.tags.map(({ tag }) => `#${tag}`);
    const [[x, y], colour] = [frame.at(community), communityColour(community.community, 0.88)];
    if (first && write(first, [x, y], size, 700, colour) && others.length) write(others[0], [x, y + size + 4], size - 5, 500, colour);
  }

  for (const place of busiest) {
    const [x, y] = frame.at(place);
    context.beginPath();
    context.arc(x, y, 4, 0, 2 * Math.PI);
    context.fillStyle = "#ffc857";
    context.stroke();
    context.fill();
    [15, -15].some((down) => write(place.name, [x, y + down], 12, 600, "#ffd98a"));
  }

  for (let row = 0; close && !found && row < cells.count; row++) {
    if (!cells.label[row]) continue;
    write(`#${cells.label[row]}`, [frame.x(cells.x[row]), frame.y(cells.y[row])], 14, 600, communityColour(cells.community[row], 0.88));
  }
}
