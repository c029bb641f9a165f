// The dashboard's commits and figures in words.

const isDirty = (place) => data.revisions[place][0].endsWith("-dirty");
const shortId = (place) => data.revisions[place][0].slice(0, 10) + (isDirty(place) ? "-dirty" : "");
const utcTime = (place) => new Date(1000 * data.revisions[place][1]).toJSON()?.slice(0, 16).replace("T", " ") ?? "";
const dateOf = (place) => utcTime(place).slice(0, 10);
const titleOf = (place) => (tags.has(place) ? `(${tags.get(place).join(", ")}) ` : "") + data.revisions[place][2];
const direction = (change) => (change > 0 ? "up" : change < 0 ? "down" : "");

// 0 where git's line is unknown.
function commitsBetween(since, place) {
  const [from, to] = [since, place].map((each) => data.revisions[each][4]);
  return from === null || to === null ? 0 : to - from;
}

const number = (value, digits) => value.toLocaleString("en-US", Number.isInteger(value) ? {} : { maximumSignificantDigits: digits });
const signed = (value) => (value > 0 ? "+" : "") + number(value, 4);

function inUnits(value, units, digits, largest = value) {
  const [size, name] = units.find(([each]) => Math.abs(largest) >= each) ?? units.at(-1);
  return `${(value / size).toLocaleString("en-US", { maximumSignificantDigits: digits })} ${name}`.trim();
}
const TIMES = [[1, "s"], [1e-3, "ms"], [1e-6, "µs"], [1e-9, "ns"]];
const amount = (value, unit) => (unit === "seconds" ? inUnits(value, TIMES, 4) : `${number(value, 6)} ${unit}`.trim());

function axisLabel(unit, value, all) {
  const units = { seconds: TIMES, bytes: [[1e9, "GB"], [1e6, "MB"], [1e3, "kB"], [1, "B"]] }[unit] ?? [[1e9, "G"], [1e6, "M"], [1, ""]];
  return inUnits(value, units, 6, all.at(-1));
}

function movement(before, after, unit) {
  if (before === after) return "no change";
  const percent = before ? `${signed(Math.round((1e4 * (after - before)) / Math.abs(before)) / 100)}%` : "from 0";
  return unit === "bytes" ? `${signed(after - before)} bytes (${percent})` : percent;
}
