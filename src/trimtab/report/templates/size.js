// The size page.

const PAGE = 100, INFERRED = 1, NEW = 2, GONE = 4, SYMBOL = 8, SOURCE_FILE = 16, HUES = [210, 150, 35, 280, 5, 180, 85, 325, 245, 55];
const isDiff = document.body.dataset.diff === "1", dark = matchMedia("(prefers-color-scheme: dark)");

const data = JSON.parse(element("rows").textContent), lowered = data.names.map((name) => name.toLowerCase());

function read([number, file, vm, unpacked, baseFile, baseVm, flags, children], parent) {
  const node = { name: data.names[number], lower: lowered[number], file, vm, unpacked, baseFile, baseVm, flags, parent, size: 0, weight: 0 };
  node.inferred = Boolean(flags & INFERRED);
  node.symbol = flags & SYMBOL ? data.graph.rows[number] : undefined;
  node.children = children.map((child) => read(child, node));
  return node;
}

// The same bytes may be split in several ways. Each way's tree is read when it is first shown.
const roots = [];
function rootOf(split) {
  if (!roots[split]) {
    roots[split] = { name: "All", parent: null };
    roots[split].children = data.splits[split].map((row) => read(row, roots[split]));
  }
  return roots[split];
}
let root, current, boxes = [], matches = [], listed = PAGE, weighed = "";

const NONE = { all: "No change.", grew: "Nothing grew.", shrank: "Nothing shrank.", new: "Nothing is new.", gone: "Nothing is gone." };
const CHANGES = {
  all: () => true,
  grew: (node) => node.size > 0,
  shrank: (node) => node.size < 0,
  new: (node) => node.flags & NEW,
  gone: (node) => node.flags & GONE,
};

// A row is kept if it, or a row above it, matches. In a diff, growth and shrinkage both take room.
function weigh(node, measure, query, wanted, matched) {
  const found = (node.found = node !== root && node.lower.includes(query));
  node.size = node.weight = 0;
  for (const child of node.children) {
    weigh(child, measure, query, wanted, matched || found);
    node.size += child.size;
    node.weight += child.weight;
  }
  if (!node.children.length && (matched || found)) {
    node.size = node[measure];
    if (!wanted(node)) node.size = 0;
    node.weight = Math.abs(node.size);
  }
  if (query && found && node.weight) matches.push(node);
}

const exact = (size) => (isDiff && size > 0 ? "+" : "") + size.toLocaleString("en-US");

function rounded(size) {
  const power = Math.min(3, Math.floor(Math.log2(Math.abs(size) || 1) / 10)), value = size / 1024 ** power;
  const digits = power && Math.abs(value) < 100 ? value.toPrecision(3) : Math.round(value);
  return `${isDiff && size > 0 ? "+" : ""}${digits} ${["B", "KiB", "MiB", "GiB"][power]}`;
}

function percent(node) {
  if (!isDiff) return `${((100 * node.size) / current.size).toFixed(1)}%`;
  const base = { file: node.baseFile, vm: node.baseVm }[element("measure").value];
  return base ? `${node.size > 0 ? "+" : ""}${((100 * node.size) / base).toFixed(1)}%` : "";
}

const marks = (node) => [node.flags & NEW && "new", node.flags & GONE && "gone", node.inferred && "inferred"].filter(Boolean);
const trail = (node) => (node ? [...trail(node.parent), node] : []);
const pathOf = (node) => trail(node.parent).slice(1).map((each) => each.name).join(" › ");

function fill(node, branch, depth) {
  const lightness = dark.matches ? 22 + 5 * Math.min(depth, 4) : 88 - 6 * Math.min(depth, 4);
  const grey = isDiff ? !node.size : node.name.startsWith("[") && !trail(node).some((each) => each.flags & SOURCE_FILE && !each.name.startsWith("["));
  const hue = isDiff ? (node.size > 0 ? 22 : 208) : HUES[branch % HUES.length];
  return `hsl(${hue} ${grey ? 0 : isDiff ? 75 : 50}% ${lightness}%)`;
}

const link = (text, onclick) => make("button", text, { className: "link", onclick });

// A row may stand for several symbols, such as overloads. It shows the one that retains the most.
const retained = (node) => (node.symbol?.[0] >= 0 ? data.graph.retained[node.symbol[0]].toLocaleString("en-US") : "");

const chainHint = element("chain")?.firstChild;

function showChain(name) {
  const node = { name, symbol: data.graph.rows[data.names.indexOf(name)] };
  if (!node.symbol) return element("chain").replaceChildren(chainHint);
  const { before, names, roots, inferred, knowsUnreachable } = data.graph, [last, count] = node.symbol, way = [];
  for (let at = last; at >= 0; at = before[at]) way.push(at);
  const steps = make("ol", ""), several = count > 1 ? `, of the ${count} with that name the one that retains most,` : "";
  for (const at of way.reverse()) steps.append(make("li", data.names[names[at]] + (at in roots ? ` (${roots[at]})` : "")));
  const said = way.length
    ? `${node.name}${several} retains ${retained(node)} bytes. Its shortest chain${inferred ? ", inferred from the code" : ""}:`
    : knowsUnreachable ? `Nothing reaches ${node.name}.` : `No chain to ${node.name} was found, but one may be unseen.`;
  element("chain").replaceChildren(make("p", said), steps);
}

const namesTo = (node) => trail(node).slice(1).map((each) => each.name);
const zoom = (node) => address.set({ in: namesTo(node) });

function pick(opened, symbol) {
  address.set({ ...(opened && { in: namesTo(opened) }), ...(symbol && { symbol: symbol.name }) });
  if (symbol) element("chain").scrollIntoView({ block: "nearest" });
}

// A source file may have bytes in a dozen sections, and is still one match.
function merged(nodes) {
  const groups = Map.groupBy(nodes, (node) => `${node.children.length && trail(node).length} ${node.name}`);
  return [...groups.values()].map((places) => {
    const sum = (key) => places.reduce((total, place) => total + place[key], 0), [{ name, lower, symbol }] = places;
    const sums = Object.fromEntries(["size", "weight", "baseFile", "baseVm"].map((key) => [key, sum(key)]));
    const flags = places.reduce((all, place) => all & place.flags, NEW | GONE), inferred = places.every((place) => place.inferred);
    return places.length > 1 ? { name, lower, symbol, flags, inferred, places, children: [], found: true, ...sums } : places[0];
  });
}

function placeList(places) {
  const folded = make("details"), list = make("ul");
  folded.append(make("summary", `in ${counted(places.length, "place")}`), list);
  folded.ontoggle = () => list.replaceChildren(...byWeight(places).map((place) => {
    const item = make("li");
    item.append(link(pathOf(place) || place.name, () => zoom(place.children.length ? place : place.parent)), ` ${exact(place.size)}`);
    return item;
  }));
  return folded;
}

function listRow(node) {
  const row = make("tr"), name = make("td"), opens = node.children.length > 0;
  name.append(opens || node.symbol ? link(node.name, () => pick(opens && node, node.symbol && node)) : node.name);
  name.append(...marks(node).map((mark) => make("span", mark, { className: "badge" })));
  if (node.places) name.append(placeList(node.places));
  else if (node.parent !== current) name.append(make("span", pathOf(node), { className: "soft" }));
  if (node.weight > Math.abs(node.size)) {
    name.append(make("span", `${exact((node.size + node.weight) / 2)} and ${exact((node.size - node.weight) / 2)} within it`, { className: "soft" }));
  }
  row.append(name, make("td", exact(node.size), { className: "number" }), make("td", percent(node), { className: "number" }));
  if (data.graph) row.append(make("td", retained(node), { className: "number" }));
  return row;
}

const query = () => address.get("search").trim().toLowerCase();

// By the figure that is shown, though a name that is the whole query comes first.
function listedRows() {
  const text = query(), found = merged(matches.filter((node) => node !== current && trail(node).includes(current)));
  const isWhole = !text || trail(current).some((node) => node.found);
  const rows = [...found, ...current.children.filter((node) => isWhole && node.weight && !(text && node.found))];
  const rank = (node) => (node.lower === text ? 2 : Number(node.found));
  return rows.sort((a, b) => rank(b) - rank(a) || Math.abs(b.size) - Math.abs(a.size) || b.weight - a.weight);
}

function draw() {
  const rows = listedRows(), hidden = rows.length - listed, change = element("change")?.value;
  element("trail").replaceChildren(...trail(current).map((node) => link(node.name, () => zoom(node))));
  element("list").replaceChildren(...rows.slice(0, listed).map(listRow));
  element("summary").textContent = current.weight
    ? `${counted(rows.length, "row")}, ${exact(current.size)} bytes`
    : query() ? "Nothing matches." : NONE[change] ?? "No bytes.";
  Object.assign(element("more"), { hidden: hidden <= 0, textContent: `Show more (${hidden.toLocaleString("en-US")} left)` });
  element("tip").hidden = true;
  const ink = getComputedStyle(document.body).color;
  boxes = drawTreemap(element("canvas"), current, { fill, ink, caption: (node) => rounded(node.size) });
}

function show() {
  const [split, measure, change] = ["split", "measure", "change"].map(element), key = [split?.value, measure.value, change?.value, query()].join();
  root = rootOf(split?.selectedIndex ?? 0);
  if (key !== weighed) {
    [weighed, matches, current] = [key, [], null];
    weigh(root, measure.value, query(), CHANGES[change?.value ?? "all"], false);
  }
  const zoomed = address.values.getAll("in").reduce((node, name) => node.children.find((each) => each.name === name) ?? node, root);
  // If all that a filter leaves is elsewhere, that is shown, and the zoom comes back when the filter goes.
  const shown = zoomed.weight || !root.weight ? zoomed : root;
  if (shown !== current) [current, listed] = [shown, PAGE];
  if (data.graph) showChain(address.get("symbol"));
  draw();
}

const under = ({ offsetX: x, offsetY: y }) => boxes.filter((box) => x >= box.x && x < box.x + box.w && y >= box.y && y < box.y + box.h);

element("canvas").onclick = (event) => {
  const opened = under(event).findLast((box) => box.node.children.length);
  const symbol = under(event).findLast((box) => box.node.symbol);
  pick(opened?.node, symbol?.node);
};
element("canvas").onmousemove = (event) => {
  const node = under(event).at(-1)?.node, tip = element("tip"), map = element("map");
  tip.hidden = !node;
  if (!node) return;
  const facts = [`${exact(node.size)} bytes`, percent(node), retained(node) && `retains ${retained(node)}`, ...marks(node)].filter(Boolean).join(", ");
  tip.textContent = [node.name.slice(0, 600), facts, pathOf(node)].filter(Boolean).join("\n");
  tip.style.left = "0";
  tip.style.left = `${Math.max(0, Math.min(event.offsetX + 14, map.clientWidth - tip.offsetWidth))}px`;
  tip.style.top = `${event.offsetY + 18}px`;
};
element("canvas").onmouseleave = () => (element("tip").hidden = true);
element("more").onclick = () => {
  listed += 5 * PAGE;
  draw();
};
document.onkeydown = (event) => {
  if (event.key === "Escape" && current.parent && !event.target.matches("input:not(:placeholder-shown)")) zoom(current.parent);
};
onresize = dark.onchange = draw;
address.follow(show);
