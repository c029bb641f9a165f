// The size page. Names reach the document only as text nodes and canvas text.

const PAGE = 100, INFERRED = 1, NEW = 2, GONE = 4, SYMBOL = 8, HUES = [210, 150, 35, 280, 5, 180, 85, 325, 245, 55];
const element = (id) => document.getElementById(id);
const isDiff = document.body.dataset.diff === "1", dark = matchMedia("(prefers-color-scheme: dark)");

const data = JSON.parse(element("rows").textContent), lowered = data.names.map((name) => name.toLowerCase());

function read([number, file, vm, unpacked, baseFile, baseVm, flags, children], parent) {
  const node = { name: data.names[number], lower: lowered[number], file, vm, unpacked, baseFile, baseVm, flags, parent, size: 0, weight: 0 };
  node.inferred = Boolean(flags & INFERRED);
  node.symbol = flags & SYMBOL ? data.graph.rows[number] : undefined;
  node.children = children.map((child) => read(child, node));
  return node;
}

const root = { name: "All", parent: null };
root.children = data.rows.map((row) => read(row, root));
let current = root, boxes = [], matches = [], listed = PAGE;

const CHANGES = {
  all: () => true,
  grew: (node) => node.size > 0,
  shrank: (node) => node.size < 0,
  new: (node) => node.flags & NEW,
  gone: (node) => node.flags & GONE,
};

// A row is kept if it, or a row above it, matches. In a diff, growth and shrinkage both take room.
function weigh(node, measure, query, wanted, matched) {
  const found = !matched && node !== root && node.lower.includes(query);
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
  if (found && node.weight) matches.push(node);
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
  const grey = isDiff ? !node.size : node.name.startsWith("[");
  const hue = isDiff ? (node.size > 0 ? 22 : 208) : HUES[branch % HUES.length];
  return `hsl(${hue} ${grey ? 0 : isDiff ? 75 : 50}% ${lightness}%)`;
}

function make(tag, text, properties) {
  return Object.assign(document.createElement(tag), { textContent: text }, properties);
}

const zoomButton = (node) => make("button", node.name, { onclick: () => zoom(node) });

// A row may stand for several symbols, such as overloads. It shows the one that retains the most.
const retained = (node) => (node.symbol?.[0] >= 0 ? data.graph.retained[node.symbol[0]].toLocaleString("en-US") : "");

function showChain(node) {
  const { before, names, roots, inferred, knowsUnreachable } = data.graph, [last, count] = node.symbol, way = [];
  for (let at = last; at >= 0; at = before[at]) way.push(at);
  const steps = make("ol", ""), several = count > 1 ? `, of the ${count} with that name the one that retains most,` : "";
  for (const at of way.reverse()) steps.append(make("li", data.names[names[at]] + (at in roots ? ` (${roots[at]})` : "")));
  const said = way.length
    ? `${node.name}${several} retains ${retained(node)} bytes. Its shortest chain${inferred ? ", inferred from the code" : ""}:`
    : knowsUnreachable ? `Nothing reaches ${node.name}.` : `No chain to ${node.name} was found, but one may be unseen.`;
  element("chain").replaceChildren(make("p", said), steps);
  element("chain").scrollIntoView({ block: "nearest" });
}

function pick(node) {
  if (node.children.length) zoom(node);
  if (node.symbol) showChain(node);
}

function listRow(node) {
  const row = make("tr", ""), name = make("td", "");
  name.append(node.children.length || node.symbol ? make("button", node.name, { onclick: () => pick(node) }) : node.name, ...marks(node).map((mark) => make("span", mark, { className: "badge" })));
  if (node.parent !== current) name.append(make("span", pathOf(node), { className: "soft" }));
  row.append(name, make("td", exact(node.size), { className: "number" }), make("td", percent(node), { className: "number" }));
  if (data.graph) row.append(make("td", retained(node), { className: "number" }));
  return row;
}

function show() {
  const searching = element("search").value.trim() !== "";
  const below = searching ? matches.filter((node) => node !== current && trail(node).includes(current)) : [];
  const rows = byWeight(below.length ? below : current.children), hidden = rows.length - listed;
  element("trail").replaceChildren(...trail(current).map(zoomButton));
  element("list").replaceChildren(...rows.slice(0, listed).map(listRow));
  element("summary").textContent = rows.length
    ? `${rows.length.toLocaleString("en-US")} ${rows.length === 1 ? "row" : "rows"}, ${exact(current.size)} bytes`
    : searching ? "Nothing matches." : isDiff ? "No change." : "No bytes.";
  Object.assign(element("more"), { hidden: hidden <= 0, textContent: `Show more (${hidden.toLocaleString("en-US")} left)` });
  element("tip").hidden = true;
  const ink = getComputedStyle(document.body).color;
  boxes = drawTreemap(element("canvas"), current, { fill, ink, caption: (node) => rounded(node.size) });
}

function zoom(node) {
  current = node;
  listed = PAGE;
  show();
}

function filter() {
  matches = [];
  const query = element("search").value.trim().toLowerCase();
  weigh(root, element("measure").value, query, CHANGES[element("change")?.value ?? "all"], false);
  zoom(current.weight ? current : root);
}

const under = ({ offsetX: x, offsetY: y }) => boxes.filter((box) => x >= box.x && x < box.x + box.w && y >= box.y && y < box.y + box.h);

element("canvas").onclick = (event) => {
  const opened = under(event).findLast((box) => box.node.children.length);
  const symbol = under(event).findLast((box) => box.node.symbol);
  if (opened) zoom(opened.node);
  if (symbol) showChain(symbol.node);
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
  show();
};
for (const control of document.querySelectorAll("input, select")) control.oninput = filter;
document.onkeydown = (event) => {
  if (event.key === "Escape" && current.parent && !event.target.matches("input:not(:placeholder-shown)")) zoom(current.parent);
};
onresize = dark.onchange = show;
filter();
