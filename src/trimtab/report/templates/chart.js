// Draws one series against revisions, on a canvas.

const LEFT = 62, RIGHT = 12, TOP = 16, BOTTOM = 22;

// The index of the first of `sorted` that is at least `value`.
function lowerBound(sorted, value) {
  let low = 0, high = sorted.length;
  while (low < high) {
    const middle = (low + high) >> 1;
    if (sorted[middle] < value) low = middle + 1;
    else high = middle;
  }
  return low;
}

// At the longest round step that gives three or more.
function ticks(low, high, whole) {
  const power = 10 ** Math.floor(Math.log10((high - low) / 3)), count = (step) => Math.floor(high / step) - Math.ceil(low / step) + 1;
  const step = Math.max(whole ? 1 : 0, power * ([10, 5, 2].find((each) => count(each * power) >= 3) ?? 1));
  return Array.from({ length: Math.min(8, count(step)) }, (_, at) => (Math.ceil(low / step) + at) * step);
}

// A budget far above the values would flatten them, so it is then named in the corner and not drawn.
function valueRange(series, values) {
  let low = values.reduce((a, b) => Math.min(a, b)), high = values.reduce((a, b) => Math.max(a, b));
  const { budget } = series, reach = Math.max(2 * (high - low), Math.abs(high) / 10);
  if (budget !== null && budget < high + reach && budget > low - reach) [low, high] = [Math.min(low, budget), Math.max(high, budget)];
  const least = Math.max(Math.abs(high) * (series.exact ? 0.002 : 0.1), series.unit === "bytes" ? 4 : 0) || 1;
  const pad = Math.max((high - low) * 0.1, (least - (high - low)) / 2);
  return [low - pad, high + pad];
}

// `view` has the first and last places shown, the chosen ones, label(place), isDirty(place) and axis(value).
// Gives a function from an x to its place.
function drawChart(canvas, series, view) {
  const width = canvas.clientWidth, height = canvas.clientHeight, style = getComputedStyle(canvas);
  const colour = (name) => style.getPropertyValue(`--${name}`);
  Object.assign(canvas, { width: width * devicePixelRatio, height: height * devicePixelRatio });
  const pen = canvas.getContext("2d"), floor = height - BOTTOM, span = Math.max(1, view.last - view.first);
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.font = "11px system-ui, sans-serif";
  const x = (place) => LEFT + 6 + ((place - view.first) / span) * (width - LEFT - RIGHT - 12);
  const placeAt = (offset) => view.first + ((offset - x(view.first)) / (x(view.first + span) - x(view.first))) * span;
  const inView = (place) => place >= view.first && place <= view.last;

  function line(name, dashes, ...points) {
    Object.assign(pen, { strokeStyle: colour(name), lineWidth: 1 });
    pen.setLineDash(dashes);
    pen.beginPath();
    for (const point of points) pen.lineTo(...point);
    pen.stroke();
    pen.setLineDash([]);
  }
  function text(name, words, at, y, textAlign = "center") {
    Object.assign(pen, { fillStyle: colour(name), textAlign });
    pen.fillText(words, at, y);
  }
  function dot(at, y, radius, filled) {
    pen.beginPath();
    pen.arc(at, y, radius, 0, 7);
    if (filled) pen.fill();
    else pen.stroke();
  }

  text("soft", view.label(view.first), LEFT, height - 4, "left");
  if (view.last > view.first) text("soft", view.label(view.last), width - RIGHT, height - 4, "right");
  for (const place of series.marks.keys()) if (inView(place)) line("document", [2, 3], [x(place), TOP], [x(place), floor]);
  for (const place of series.gaps.keys()) if (inView(place)) text("reject", "×", x(place), floor + 4);
  for (const place of view.chosen) if (inView(place)) line("soft", [], [x(place), TOP], [x(place), floor]);
  const start = lowerBound(series.places, view.first), end = lowerBound(series.places, view.last + 1);
  if (start === end) return placeAt;

  const [low, high] = valueRange(series, series.values.slice(start, end));
  const y = (value) => floor - ((value - low) / (high - low)) * (floor - TOP);
  const marked = ticks(low, high, series.unit === "bytes");
  for (const value of marked) {
    line("line", [], [LEFT, y(value)], [width - RIGHT, y(value)]);
    text("soft", view.axis(value, marked), LEFT - 4, y(value) + 4, "right");
  }
  if (series.budget !== null) {
    if (series.budget > low && series.budget < high) line("warn", [6, 4], [LEFT, y(series.budget)], [width - RIGHT, y(series.budget)]);
    text("warn", `budget ${series.budget.toLocaleString("en-US")}`, width - RIGHT, 10, "right");
  }

  const sparse = end - start < width / 5;
  Object.assign(pen, { strokeStyle: colour("offer"), fillStyle: colour("offer"), lineWidth: sparse ? 1.5 : 1, lineJoin: "round" });
  pen.beginPath();
  for (let at = start, before = null; at < end; at++) {
    if (view.isDirty(series.places[at])) continue;
    if (series.exact && before !== null) pen.lineTo(x(series.places[at]), y(before));
    pen.lineTo(x(series.places[at]), y((before = series.values[at])));
  }
  pen.stroke();
  for (let at = start; at < end; at++) {
    const place = series.places[at], dirty = view.isDirty(place), chosen = view.chosen.includes(place);
    if (sparse || dirty || chosen) dot(x(place), y(series.values[at]), chosen ? 4.5 : dirty ? 3.5 : 2.2, !dirty);
  }

  // Where there are more steps than room, the largest get the marks.
  const [places, before, after] = series.steps, size = (at) => Math.abs(after[at] - before[at]);
  const shown = [...places.keys()].filter((at) => inView(places[at])).sort((a, b) => size(b) - size(a));
  for (const at of shown.slice(0, width / 14)) {
    const rose = after[at] > before[at], level = y(series.values[lowerBound(series.places, places[at])]);
    text(rose ? "reject" : "ship", rose ? "▲" : "▼", x(places[at]), rose ? level - 6 : level + 14);
  }
  return placeAt;
}
