const CLOCK = new Intl.DateTimeFormat("en-GB", { day: "numeric", month: "short", hour: "2-digit", minute: "2-digit", timeZone: "UTC" });

export const whole = (number) => Math.round(number).toLocaleString("en");
export const percent = (share) => `${(100 * share).toFixed(share < 0.1 ? 1 : 0)}%`;
export const counted = (number, noun) => `${whole(number)} ${noun}${number === 1 ? "" : "s"}`;
export const moment = (iso) => `${CLOCK.format(new Date(iso))} UTC`;

export function span({ start, end }) {
  const minutes = (new Date(end) - new Date(start)) / 60_000;
  return `${minutes < 120 ? `${whole(minutes)} min` : `${whole(minutes / 60)} h`} to ${moment(end)}`;
}

/** Golden-ratio steps keep any run of community ids far apart in hue. Amber is left for places. */
export function communityColour(id, lightness = 0.72) {
  return `oklch(${lightness} 0.15 ${130 + 285 * ((0.2 + 0.618034 * id) % 1)})`;
}
