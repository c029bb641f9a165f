// The dashboard. Titles and names reach the document only as text nodes and canvas text.

const element = (id) => document.getElementById(id);
const make = (tag, textContent = "", properties = {}) => Object.assign(document.createElement(tag), { textContent }, properties);
const diffs = new Map(), asked = new Set();
let data, charts = [], first = 0, last = 0, chosen = null;

const isDirty = (place) => data.revisions[place][0].endsWith("-dirty");
const shortId = (place) => data.revisions[place][0].slice(0, 10) + (isDirty(place) ? "-dirty" : "");
const dateOf = (place) => new Date(1000 * data.revisions[place][1]).toJSON()?.slice(0, 10) ?? "";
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
  const percent = before ? `${signed(Math.round((1e4 * (after - before)) / Math.abs(before)) / 100)}%` : "from 0";
  return unit === "bytes" ? `${signed(after - before)} bytes (${percent})` : percent;
}

function draw(chart) {
  const { series } = chart, label = (place) => `${dateOf(place)}  ${shortId(place).slice(0, 7)}`;
  const axis = (value, all) => axisLabel(series.unit, value, all);
  chart.placeAt = drawChart(chart.canvas, series, { first, last, chosen: chosen?.place ?? null, label, isDirty, axis });
}

// Only what is on the screen is drawn, so hundreds of long series stay quick.
const onScreen = new Set();
const watcher = new IntersectionObserver((entries) => {
  for (const { target, isIntersecting } of entries) {
    if (isIntersecting) draw(target.chart);
    onScreen[isIntersecting ? "add" : "delete"](target.chart);
  }
}, { rootMargin: "300px" });
const redraw = () => onScreen.forEach((chart) => chart.figure.hidden || draw(chart));

function filter() {
  const query = element("search").value.trim().toLowerCase(), profile = element("profile").value, cell = element("cell").value;
  for (const { figure, series } of charts) {
    figure.hidden = !series.name.toLowerCase().includes(query) || Boolean(profile && series.profile !== profile) || Boolean(cell && series.cell !== cell);
  }
  const span = element("span").value;
  if (span !== "zoom") [first, last] = [Math.max(0, data.revisions.length - (Number(span) || Infinity)), data.revisions.length - 1];
  element("summary").textContent = `${charts.filter((chart) => !chart.figure.hidden).length} of ${charts.length} metrics`;
  redraw();
}

function diffTable(heading, rows) {
  const table = make("table"), head = table.createTHead().insertRow(), body = table.createTBody();
  head.append(make("th", heading), make("th", "Bytes", { className: "number" }));
  for (const [name, bytes, change] of rows) {
    const mark = change === "new" || change === "gone" ? ` ${change}` : "";
    body.insertRow().append(make("td", name), make("td", signed(bytes) + mark, { className: `number ${bytes > 0 ? "up" : "down"}` }));
  }
  return table;
}

function sizeDiff({ series, number }, place, since, changed) {
  const shard = Math.floor(place / data.shardSize), found = diffs.get(`${place} ${number}`);
  if (data.shards.includes(shard) && !asked.has(shard)) {
    asked.add(shard);
    document.body.append(make("script", "", { src: `diffs/${shard}.js`, onload: describe, onerror: describe }));
    return [make("p", "Loading its diff…", { className: "soft" })];
  }
  const command = make("code", `trimtab history diff ${shortId(since)} ${shortId(place)}`), more = make("p", "", { className: "soft" });
  if (!found) return changed && /^(size|file|footprint)\//.test(series.name) ? [(more.append("Its diff is not in this site. Run ", command), more)] : [];
  more.append("For every row, run ", command);
  const tables = [["Where", found.files], ["Symbol", found.symbols]].filter(([, rows]) => rows.length);
  return tables.length ? [...tables.map((each) => diffTable(...each)), more] : [];
}

function describe() {
  const { chart, place } = chosen, { series } = chart, [revision, , title, author, depth] = data.revisions[place];
  const parts = [make("h2", title), make("p", `${author}, ${dateOf(place)}`, { className: "soft" }), make("code", revision)];
  const say = (text, className = "") => parts.push(make("p", text, { className }));
  if (isDirty(place)) say("It was measured with uncommitted changes.");
  const at = lowerBound(series.places, place);
  if (series.gaps.has(place)) say(`A gap. ${series.gaps.get(place)}`, "up");
  for (const text of series.marks.get(place) ?? []) say(`${text} What moved with it is not put down to this commit.`, "setting");
  if (series.places[at] === place) {
    const value = series.values[at], step = series.steps[0].indexOf(place);
    let earlier = at - 1;
    while (earlier >= 0 && isDirty(series.places[earlier])) earlier--;
    parts.push(make("h3", `${series.name}: ${amount(value, series.unit)}`));
    if (series.budget !== null && value > series.budget) say(`${amount(value - series.budget, series.unit)} over its budget.`, "budget");
    if (!series.exact && step >= 0) {
      const [, before, after] = series.steps.map((column) => column[step]);
      say(`A step of ${movement(before, after, series.unit)} starts about here: from ${amount(before, series.unit)} to ${amount(after, series.unit)}.`);
    }
    if (series.exact && earlier >= 0) {
      const since = series.places[earlier], before = series.values[earlier], commits = depth === null ? 0 : depth - (data.revisions[since][4] ?? depth);
      say(`${before === value ? "No change" : movement(before, value, series.unit)} since ${shortId(since)}${commits > 1 ? `, ${commits} commits before` : ""}.`);
      parts.push(...sizeDiff(chart, place, since, before !== value));
    }
  }
  element("point").replaceChildren(...parts);
}

function choose(chart, place) {
  chosen = { chart, place };
  describe();
  redraw();
}

function addChart(series, number) {
  const figure = make("figure"), caption = make("figcaption"), canvas = make("canvas", "", { tabIndex: 0, role: "img", ariaLabel: series.name });
  const part = series.name.replace(/^(build|loaded|memory)\//, "size/").replace(/^file\//, "files/") + "/";
  series.gaps = new Map(data.gaps.filter(([, , parts]) => parts.some((each) => part.startsWith(`${each}/`))).map(([place, reason]) => [place, reason]));
  series.marks = new Map();
  for (const [place, text, metrics] of data.marks) if (metrics.includes(series.name)) series.marks.set(place, [...(series.marks.get(place) ?? []), text]);
  const chart = (canvas.chart = { series, number, figure, canvas }), stops = [...new Set([...series.places, ...series.gaps.keys()])].sort((a, b) => a - b);
  caption.append(make("b", series.name), make("span", amount(series.values.at(-1), series.unit)));
  figure.append(caption, canvas);

  let pressed = null;
  canvas.onpointerdown = (event) => {
    pressed = event.offsetX;
    canvas.setPointerCapture(event.pointerId);
  };
  canvas.onpointerup = ({ offsetX }) => {
    if (pressed === null) return;
    const [from, to] = [pressed, offsetX].sort((a, b) => a - b).map(chart.placeAt), dragged = Math.abs(offsetX - pressed) > 8;
    pressed = null;
    const zoomed = [Math.max(first, Math.floor(from)), Math.min(last, Math.ceil(to))];
    if (dragged && zoomed[0] < zoomed[1]) {
      [first, last] = zoomed;
      element("span").value = "zoom";
      return filter();
    }
    // Many revisions may share a pixel, and then the largest step there is the one that was meant.
    const reach = 4 * (chart.placeAt(1) - chart.placeAt(0)), [places, before, after] = series.steps, size = (at) => Math.abs(after[at] - before[at]);
    const near = [...places.keys()].filter((at) => Math.abs(places[at] - to) <= reach).sort((a, b) => size(b) - size(a));
    const next = lowerBound(stops, to), nearest = stops.slice(Math.max(0, next - 1), next + 1).sort((a, b) => Math.abs(a - to) - Math.abs(b - to));
    choose(chart, near.length ? places[near[0]] : nearest[0]);
  };
  canvas.onkeydown = (event) => {
    const move = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    if (!move) return;
    event.preventDefault();
    const at = chosen ? lowerBound(stops, chosen.place + (move > 0)) - (move < 0) : stops.length - 1;
    choose(chart, stops[Math.max(0, Math.min(stops.length - 1, at))]);
  };
  watcher.observe(canvas);
  return chart;
}

function receiveDiffs(rows) {
  for (const [place, number, explanation] of rows) diffs.set(`${place} ${number}`, explanation);
}

function receiveHistory(received) {
  data = received;
  charts = data.series.map(addChart);
  element("charts").append(...charts.map((chart) => chart.figure));
  for (const key of ["profile", "cell"]) {
    const values = [...new Set(data.series.map((series) => series[key]))].filter(Boolean);
    element(key).append(...values.map((value) => make("option", value, { value })));
    element(key).hidden = !values.length;
  }
  for (const control of document.querySelectorAll("input, select")) control.oninput = filter;
  onresize = matchMedia("(prefers-color-scheme: dark)").onchange = redraw;
  filter();
}
