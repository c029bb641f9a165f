// The dashboard's panel: one commit, or two compared.

const DIFF_ROWS = 8, OTHERS = /^\[\d+ Others\]$/;
const diffs = new Map(), shards = new Map(); // a shard is "loading" or "loaded"

const paragraph = (text, className = "") => make("p", text, { className });
const valueAt = (series, place) => {
  const at = lowerBound(series.places, place);
  return series.places[at] === place ? series.values[at] : undefined;
};

function receiveDiffs(rows) {
  for (const [place, number, explanation] of rows) diffs.set(`${place} ${number}`, explanation);
}

// Asks for the diffs of these places, and says whether they have all come.
function loadDiffs(from, to) {
  const wanted = data.shards.filter((each) => each >= Math.floor(from / data.shardSize) && each <= to / data.shardSize);
  for (const shard of wanted.filter((each) => !shards.has(each))) {
    const done = () => {
      shards.set(shard, "loaded");
      if (![...shards.values()].includes("loading")) showPanel();
    };
    shards.set(shard, "loading");
    document.body.append(make("script", "", { src: `diffs/${shard}.js`, onload: done, onerror: done }));
  }
  return wanted.every((each) => shards.get(each) === "loaded");
}

// Each stored diff is against the clean point before it. These lead from `since` to `place`, each with its sign.
// Gives null if one is missing.
function diffsBetween({ series, number }, since, place) {
  const found = [], start = lowerBound(series.places, since);
  let clean = start;
  while (clean >= 0 && isDirty(series.places[clean])) clean--;
  if (clean < 0) return null;
  for (let at = start; series.places[at] <= place; at++) {
    const here = series.places[at], diff = diffs.get(`${here} ${number}`);
    if (isDirty(here) ? here !== since && here !== place : here === since) continue;
    if (diff === null || (!diff && series.values[at] !== series.values[clean])) return null;
    if (diff) found.push([diff, here === since ? -1 : 1]);
    if (!isDirty(here)) clean = at;
  }
  return found;
}

// A stored diff has only its largest rows, so in a sum a row may lack up to `doubt` bytes.
function summedRows(steps, key) {
  const rows = new Map();
  let doubt = 0, rest = 0;
  for (const [diff, sign] of steps) {
    const named = diff[key].filter(([name]) => !OTHERS.test(name)), others = diff[key].find(([name]) => OTHERS.test(name));
    if (others && named.length) doubt += Math.min(...named.map(([, bytes]) => Math.abs(bytes)));
    rest += sign * (others?.[1] ?? 0);
    for (const [name, bytes, change] of named) {
      const [made, removed] = sign > 0 ? ["new", "gone"] : ["gone", "new"], row = rows.get(name) ?? { name, bytes: 0, wasThere: change !== made };
      rows.set(name, { ...row, bytes: row.bytes + sign * bytes, isThere: change !== removed });
    }
  }
  const sorted = [...rows.values()].filter((row) => row.bytes).sort((a, b) => Math.abs(b.bytes) - Math.abs(a.bytes));
  for (const row of sorted.slice(DIFF_ROWS)) rest += row.bytes;
  return { rows: sorted.slice(0, DIFF_ROWS), rest, doubt: steps.length > 1 ? doubt : 0 };
}

function changeTable(heading, unit, rows) {
  const table = make("table"), head = table.createTHead().insertRow(), body = table.createTBody();
  head.append(make("th", heading), make("th", unit, { className: "number" }));
  for (const [name, text, change] of rows) {
    const row = body.insertRow();
    row.insertCell().append(name);
    row.append(make("td", text, { className: `number ${direction(change)}` }));
  }
  return table;
}

function diffTable(heading, { rows, rest, doubt }) {
  const mark = (row) => (doubt ? "" : !row.wasThere ? " new" : !row.isThere ? " gone" : "");
  const lines = rows.map((row) => [row.name, signed(row.bytes) + mark(row), row.bytes]);
  if (rest) lines.push(["[all other rows]", signed(rest), rest]);
  const warning = `Some commits between changed more rows than are kept, so each row may be off by up to ${counted(doubt, "byte")}.`;
  return lines.length ? [changeTable(heading, "Bytes", lines), ...(doubt ? [paragraph(warning, "soft")] : [])] : [];
}

function sizeDiff(chart, since, place) {
  if (!/^(size|file|footprint)\//.test(chart.series.name)) return [];
  if (!loadDiffs(since, place)) return [paragraph("Loading its diff…", "soft")];
  const steps = diffsBetween(chart, since, place);
  const tables = steps ? [...diffTable("Where", summedRows(steps, "files")), ...diffTable("Symbol", summedRows(steps, "symbols"))] : [];
  const more = paragraph(steps ? "For every row and a treemap, run " : "Its diff is not in this site. Run ", "soft");
  more.append(make("code", `trimtab history diff ${shortId(since)} ${shortId(place)} --html diff.html`));
  return steps && !tables.length ? [] : [...tables, more];
}

function commitParts(chart, place) {
  const { series } = chart, [revision, , , author] = data.revisions[place], value = valueAt(series, place);
  const parts = [make("h2", titleOf(place)), paragraph(`${author}, ${utcTime(place)} UTC`, "soft"), make("code", revision)];
  const say = (...words) => parts.push(paragraph(...words));
  if (isDirty(place)) say("It was measured with uncommitted changes.");
  if (series.gaps.has(place)) say(`A gap. ${series.gaps.get(place)}`, "up");
  for (const text of series.marks.get(place) ?? []) say(`${text} What moved with it is not put down to this commit.`, "setting");
  if (value === undefined) return series.gaps.has(place) ? parts : [...parts, paragraph(`${series.name} is not recorded for it.`)];
  const step = series.steps[0].indexOf(place);
  let earlier = lowerBound(series.places, place) - 1;
  while (earlier >= 0 && isDirty(series.places[earlier])) earlier--;
  parts.push(make("h3", `${series.name}: ${amount(value, series.unit)}`));
  if (series.budget !== null && value > series.budget) say(`${amount(value - series.budget, series.unit)} over its budget.`, "budget");
  if (!series.exact && step >= 0) {
    const [, before, after] = series.steps.map((column) => column[step]);
    say(`A step of ${movement(before, after, series.unit)} starts about here: from ${amount(before, series.unit)} to ${amount(after, series.unit)}.`);
  }
  if (series.exact && earlier >= 0) {
    const since = series.places[earlier], before = series.values[earlier], commits = commitsBetween(since, place);
    say(`${before === value ? "No change" : movement(before, value, series.unit)} since ${shortId(since)}${commits > 1 ? `, ${commits} commits before` : ""}.`);
    parts.push(...sizeDiff(chart, since, place));
  }
  return parts;
}

function comparisonParts(chart, since, place) {
  const { series } = chart, [before, after] = [since, place].map((each) => valueAt(series, each)), commits = commitsBetween(since, place);
  const end = (word, at) => paragraph(`${word} ${shortId(at)}, ${dateOf(at)} UTC: ${titleOf(at)}`, "soft");
  const parts = [make("h2", commits ? `Across ${counted(commits, "commit")}` : "Two revisions"), end("From", since), end("To", place), make("h3", series.name)];
  for (const [at, texts] of series.marks) {
    if (at > since && at <= place) parts.push(paragraph(`At ${shortId(at)}: ${texts.join(" ")} That is part of the change.`, "setting"));
  }
  if (before === undefined || after === undefined) {
    parts.push(paragraph(`It is not recorded for ${shortId(before === undefined ? since : place)}.`));
  } else {
    parts.push(paragraph(`From ${amount(before, series.unit)} to ${amount(after, series.unit)}: ${movement(before, after, series.unit)}.`));
    if (series.exact) parts.push(...sizeDiff(chart, since, place));
    else parts.push(paragraph("This metric is noisy, and two points alone are no evidence of a change.", "soft"));
  }
  const others = charts.filter((each) => each !== chart && !each.figure.hidden).flatMap(({ series: { name, unit, exact }, series }) => {
    const [from, to] = [since, place].map((each) => valueAt(series, each));
    if (from === undefined || to === undefined) return [];
    return [[make("button", name, { className: "link", onclick: () => address.set({ metric: name }) }), movement(from, to, unit) + (exact ? "" : " (noisy)"), exact ? to - from : 0]];
  });
  return others.length ? [...parts, changeTable("Other metrics", "Change", others)] : parts;
}

function showPanel() {
  const { chart, place, base } = chosen, isOpen = Boolean(chart) && place !== undefined, isPair = isOpen && base !== undefined && base !== place;
  document.body.classList.toggle("open", isOpen);
  element("actions").hidden = !isOpen;
  element("compare").textContent = base === undefined ? "Compare with…" : "Stop comparing";
  if (!isOpen) return element("point").replaceChildren(paragraph("Click a point for its commit and its size diff.", "soft"));
  const parts = isPair ? comparisonParts(chart, Math.min(base, place), Math.max(base, place)) : commitParts(chart, place);
  if (base === place) parts.unshift(paragraph("Now choose the other commit: on a chart, among the steps, or by a search.", "prompt"));
  element("point").replaceChildren(...parts);
}
