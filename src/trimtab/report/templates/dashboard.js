// The dashboard's charts, its list of steps and commits, and its controls.

const LISTED = 50, tags = new Map(), placesById = new Map();
let data, charts = [], first = 0, last = 0, chosen = {}, listed = LISTED, listKey = "";

// A link names commits, so it still holds when the site has grown.
const placeOf = (id) => placesById.get(id) ?? [...tags].find(([, names]) => names.includes(id))?.[0];
const shownCharts = () => charts.filter((chart) => !chart.figure.hidden);

function draw(chart) {
  const { series } = chart, label = (place) => `${dateOf(place)}  ${shortId(place).slice(0, 7)}`;
  const axis = (value, all) => axisLabel(series.unit, value, all);
  chart.placeAt = drawChart(chart.canvas, series, { first, last, chosen: [chosen.place, chosen.base], label, isDirty, axis });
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

function choose(chart, place, gesture = null, base = address.get("base")) {
  address.set({ metric: chart?.series.name, commit: shortId(place), base }, gesture);
  if (getComputedStyle(element("panel")).position === "fixed") chart?.figure.scrollIntoView({ block: "nearest" });
}

function listRow(chart, place, title, metric = "", change = "", sign = 0) {
  const row = make("tr", "", { className: [chosen.place, chosen.base].includes(place) ? "chosen" : "", onclick: () => choose(chart, place) });
  row.insertCell().append(make("button", shortId(place), { className: "link" }));
  row.append(make("td", dateOf(place), { className: "soft" }), make("td", title, { className: "title" }), make("td", metric));
  row.append(make("td", change, { className: `number ${direction(sign)}` }));
  return row;
}

function stepRow({ chart, at }) {
  const { name, unit, steps } = chart.series, [place, before, after, since] = steps.map((column) => column[at]), commits = commitsBetween(since, place);
  const title = commits > 1 ? `One of the ${commits} commits up to: ${titleOf(place)}` : titleOf(place);
  return listRow(chart, place, title, name, movement(before, after, unit), after - before);
}

// Only each series' latest can be among the latest of all.
function latestSteps() {
  let count = 0;
  const steps = shownCharts().flatMap((chart) => {
    const [places] = chart.series.steps, start = lowerBound(places, first), end = lowerBound(places, last + 1);
    count += end - start;
    return Array.from({ length: Math.min(end - start, listed) }, (_, back) => ({ chart, at: end - 1 - back, place: places[end - 1 - back] }));
  });
  const rows = steps.sort((a, b) => b.place - a.place).slice(0, listed).map(stepRow);
  return { rows, count, heading: count ? `${counted(count, "step")}, newest first` : "No steps" };
}

function foundCommits(query) {
  const matches = (place) => {
    const [revision, , , author] = data.revisions[place];
    return revision.startsWith(query) || `${titleOf(place)}\n${author}`.toLowerCase().includes(query);
  };
  const places = [...data.revisions.keys()].filter(matches).reverse(), shown = shownCharts();
  const rows = places.slice(0, listed).map((place) => {
    const stepped = shown.map((chart) => ({ chart, at: chart.series.steps[0].indexOf(place) })).find(({ at }) => at >= 0);
    const row = stepped ? stepRow(stepped) : listRow(shown[0] ?? charts[0], place, titleOf(place));
    return chosen.base === undefined ? row : Object.assign(row, { onclick: () => choose(chosen.chart, place) });
  });
  return { rows, count: places.length, heading: places.length ? `${counted(places.length, "commit")} found` : "No recorded commit matches" };
}

function showList() {
  const query = address.get("find").trim().toLowerCase(), key = [query, first, last, element("summary").textContent].join();
  if (key !== listKey) [listKey, listed, element("listing").scrollTop] = [key, LISTED, 0];
  const { rows, count, heading } = query ? foundCommits(query) : latestSteps();
  const focused = [...element("steps").rows].findIndex((row) => row.contains(document.activeElement));
  element("steps-heading").textContent = heading;
  element("steps").replaceChildren(...rows);
  rows[focused]?.querySelector("button").focus();
  element("more").hidden = count <= rows.length;
}

function show() {
  const query = address.get("search").trim().toLowerCase(), profile = element("profile").value, cell = element("cell").value;
  for (const { figure, series } of charts) {
    figure.hidden = !series.name.toLowerCase().includes(query) || Boolean(profile && series.profile !== profile) || Boolean(cell && series.cell !== cell);
  }
  const zoom = address.get("span").split("..").map(placeOf), count = data.revisions.length, isZoomed = zoom[0] < zoom[1];
  [first, last] = isZoomed ? zoom : [Math.max(0, count - (Number(element("span").value) || Infinity)), count - 1];
  if (isZoomed) element("span").value = "zoom";
  const chart = charts.find((each) => each.series.name === address.get("metric")) ?? shownCharts()[0];
  chosen = { chart, place: placeOf(address.get("commit")), base: placeOf(address.get("base")) };
  element("summary").textContent = `${shownCharts().length} of ${charts.length} metrics`;
  element("ends").hidden = !shownCharts().length || first >= last;
  showList();
  showPanel();
  redraw();
}

function compareEnds() {
  const chart = chosen.chart.figure.hidden ? shownCharts()[0] : chosen.chart;
  const places = chart.series.places.filter((place) => place >= first && place <= last && !isDirty(place));
  choose(chart, places.at(-1) ?? last, null, shortId(places[0] ?? first));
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
  canvas.onpointerup = ({ offsetX, shiftKey }) => {
    if (pressed === null) return;
    const [from, to] = [pressed, offsetX].sort((a, b) => a - b).map(chart.placeAt), dragged = Math.abs(offsetX - pressed) > 8;
    pressed = null;
    const zoomed = [Math.max(first, Math.floor(from)), Math.min(last, Math.ceil(to))];
    if (dragged && zoomed[0] < zoomed[1]) return address.set({ span: zoomed.map(shortId).join("..") });
    // Many revisions may share a pixel, and then the largest step there is the one that was meant.
    const reach = 4 * (chart.placeAt(1) - chart.placeAt(0)), [places, before, after] = series.steps, size = (at) => Math.abs(after[at] - before[at]);
    const near = [...places.keys()].filter((at) => Math.abs(places[at] - to) <= reach).sort((a, b) => size(b) - size(a));
    const next = lowerBound(stops, to), nearest = stops.slice(Math.max(0, next - 1), next + 1).sort((a, b) => Math.abs(a - to) - Math.abs(b - to));
    choose(chart, near.length ? places[near[0]] : nearest[0], null, address.get("base") || (shiftKey && address.get("commit")));
  };
  canvas.onkeydown = (event) => {
    const move = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    if (!move) return;
    event.preventDefault();
    const at = chosen.place >= 0 ? lowerBound(stops, chosen.place + (move > 0)) - (move < 0) : stops.length - 1;
    choose(chart, stops[Math.max(0, Math.min(stops.length - 1, at))], "keys");
  };
  watcher.observe(canvas);
  return chart;
}

function receiveHistory(received) {
  data = received;
  for (const place of data.revisions.keys()) placesById.set(shortId(place), place).set(data.revisions[place][0], place);
  for (const [place, name] of data.tags) tags.set(place, [...(tags.get(place) ?? []), name]);
  charts = data.series.map(addChart);
  element("charts").append(...charts.map((chart) => chart.figure));
  for (const key of ["profile", "cell"]) {
    const values = [...new Set(data.series.map((series) => series[key]))].filter(Boolean);
    element(key).append(...values.map((value) => make("option", value, { value })));
    element(key).hidden = !values.length;
  }
  element("ends").onclick = compareEnds;
  element("compare").onclick = () => address.set({ base: chosen.base === undefined ? shortId(chosen.place) : "" });
  element("close").onclick = () => address.set({ metric: "", commit: "", base: "" });
  element("more").onclick = () => {
    listed += 4 * LISTED;
    showList();
  };
  document.onkeydown = (event) => {
    if (event.key === "Escape" && !event.target.matches("input:not(:placeholder-shown)")) element("close").onclick();
  };
  onresize = matchMedia("(prefers-color-scheme: dark)").onchange = redraw;
  address.follow(show);
}
