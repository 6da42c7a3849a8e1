// Names on the map. The more important are written first, and a label that would touch another is left out.

import { communityColour } from "./format.js";

const MOST_LABELS = 150;
const ROOM_FOR_A_NAME = 130; // square ems of map for each community that is named
const CELL_WITH_ROOM_PX = 52;

export function paintLabels(context, frame, { cells, communities, busiest, found }) {
  const shown = L.point(frame.width, frame.height).subtract(frame.inset.multiplyBy(2));
  const behindControls = (y) => ({ x: frame.width / 2, y: frame.inset.y + y, across: frame.width, down: 30 });
  const taken = [behindControls(30), behindControls(shown.y - 26)];
  const family = getComputedStyle(document.body).fontFamily;
  Object.assign(context, { textAlign: "center", textBaseline: "middle", lineJoin: "round", lineWidth: 4, strokeStyle: "#0a0f1ad0" });

  function write(text, [x, y], size, weight, colour) {
    if (taken.length >= MOST_LABELS || !frame.holds(x, y)) return false;
    const short = text.length > 28 ? `${text.slice(0, 27)}…` : text;
    context.font = `${weight} ${size}px ${family}`;
    const box = { x, y, across: context.measureText(short).width / 2 + 4, down: size / 2 + 3 };
    if (taken.some((other) => Math.abs(other.x - x) < other.across + box.across && Math.abs(other.y - y) < other.down + box.down)) return false;
    taken.push(box);
    context.fillStyle = colour;
    context.strokeText(short, x, y);
    context.fillText(short, x, y);
    return true;
  }

  const narrow = shown.x < 700;
  const close = cells.radius[0] * frame.scale > CELL_WITH_ROOM_PX;
  const middleOf = (row) => [frame.x(cells.x[row]), frame.y(cells.y[row])];
  const [size, named] = [narrow ? 15 : 19, new Set()];
  for (const { community, tags } of found || close ? [] : communities) {
    const [first, second] = tags.map(({ tag }) => `#${tag}`).filter((tag) => !named.has(tag));
    if (!first || !cells.hearts.has(community) || named.size > (shown.x * shown.y) / (ROOM_FOR_A_NAME * size ** 2)) continue;
    const [[x, y], colour] = [middleOf(cells.hearts.get(community)), communityColour(community, 0.92)];
    if (!write(first, [x, y - 6], size, 700, colour)) continue;
    named.add(first);
    if (second && !narrow) write(second, [x, y + size - 2], 0.75 * size, 500, colour);
  }

  for (const place of busiest.slice(0, narrow && !close ? 2 : undefined)) {
    const [x, y] = frame.at(place);
    if (![16, -16].some((down) => write(place.name, [x, y + down], 12, 600, "#ffd98a"))) continue;
    context.beginPath();
    context.arc(x, y, 4, 0, 2 * Math.PI);
    context.stroke();
    context.fill();
  }

  for (let row = 0; close && !found && row < cells.count; row++) {
    if (!cells.label[row]) continue;
    write(`#${cells.label[row]}`, middleOf(row), 14, 600, communityColour(cells.community[row], 0.88));
  }
}
