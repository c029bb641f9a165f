// Draws nodes, each with a `weight` and `children`, as nested squarified rectangles (Bruls, Huizing and van Wijk).

const TITLE = 17, LEAST_AREA = 14;

function byWeight(nodes) {
  return nodes.filter((node) => node.weight > 0).sort((a, b) => b.weight - a.weight);
}

function lumped(nodes) {
  const name = `${nodes.length.toLocaleString("en-US")} smaller ${nodes.length > 1 ? "rows" : "row"}`;
  return { name, size: nodes.reduce((sum, node) => sum + node.size, 0), parent: nodes[0].parent, children: [] };
}

// Calls place(node, x, y, w, h). Nodes too small to see share one last rectangle,
// so the cost follows the pixels and not the count of rows.
function squarify(nodes, x, y, w, h, place) {
  let left = nodes.reduce((sum, node) => sum + node.weight, 0);
  for (let first = 0; first < nodes.length && w > 0 && h > 0; ) {
    const scale = (w * h) / left, side = Math.min(w, h), largest = nodes[first].weight * scale;
    if (largest < LEAST_AREA) return place(lumped(nodes.slice(first)), x, y, w, h);
    let last = first, sum = 0, best = Infinity;
    for (; last < nodes.length; last++) {
      const area = nodes[last].weight * scale, thick = (sum + area) / side;
      const worst = Math.max(largest / thick ** 2, thick ** 2 / area);
      if (worst > best) break;
      best = worst;
      sum += area;
    }
    const thick = sum / side, upright = w >= h;
    for (let along = 0; first < last; first++) {
      const length = (nodes[first].weight * scale) / thick;
      if (upright) place(nodes[first], x, y + along, thick, length);
      else place(nodes[first], x + along, y, length, thick);
      along += length;
      left -= nodes[first].weight;
    }
    if (upright) { x += thick; w -= thick; } else { y += thick; h -= thick; }
  }
}

function stripes(pen) {
  const tile = Object.assign(document.createElement("canvas"), { width: 8, height: 8 }), marks = tile.getContext("2d");
  marks.fillStyle = "rgba(128, 128, 128, .3)";
  for (let step = 0; step < 8; step++) marks.fillRect(step, 7 - step, 1, 1);
  return pen.createPattern(tile, "repeat");
}

// The end of a path, or of a qualified name, says the most. Parameters and template arguments belong to that end.
function lastPart(name) {
  let depth = 0, start = 0;
  for (const { 0: token, index } of name.matchAll(/\boperator\b|->|::|[/(){}<>[\]]/g)) {
    if (token === "operator" && !depth) break; // its own sign may be any of these
    if ("({<[".includes(token)) depth++;
    else if (")}>]".includes(token)) depth--;
    else if (!depth && (token === "::" || token === "/") && index + token.length < name.length) start = index + token.length;
  }
  return name.slice(start);
}

function fitted(pen, text, width) {
  if (text.length > width / 4 || pen.measureText(text).width > width) text = lastPart(text);
  let kept = Math.min(text.length, Math.floor(width / 4));
  const cut = () => (kept < text.length ? text.slice(0, kept) + "…" : text);
  while (kept > 0 && pen.measureText(cut()).width > width) kept = Math.floor(kept * 0.92);
  return kept > 1 || kept === text.length ? cut() : "";
}

// Gives the rectangles, outer ones first. `style` has fill(node, branch, depth), caption(node) and ink.
function drawTreemap(canvas, root, style) {
  const width = canvas.clientWidth, height = canvas.clientHeight, boxes = [];
  canvas.width = width * devicePixelRatio;
  canvas.height = height * devicePixelRatio;
  const pen = canvas.getContext("2d"), hatch = stripes(pen);
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.font = "12px system-ui, sans-serif";

  function draw(node, branch, depth, x, y, w, h) {
    const edge = Math.min(w, h) > 4 ? 1 : 0.3, opens = node.children.length && w > 44 && h > 2.2 * TITLE;
    for (const fill of [style.fill(node, branch, depth), ...(node.inferred && !opens ? [hatch] : [])]) {
      pen.fillStyle = fill;
      pen.fillRect(x, y, w - edge, h - edge);
    }
    boxes.push({ node, x, y, w, h });
    if (w > 30 && h > TITLE - 2) {
      const caption = style.caption(node), name = fitted(pen, node.name, w - 8), title = `${name}  ${caption}`;
      pen.fillStyle = style.ink;
      pen.fillText(opens && pen.measureText(title).width < w - 8 ? title : name, x + 4, y + 13);
      if (!opens && h > 2 * TITLE && pen.measureText(caption).width < w - 8) pen.fillText(caption, x + 4, y + 28);
    }
    if (opens) {
      squarify(byWeight(node.children), x + 2, y + TITLE, w - 4, h - TITLE - 2, (child, ...box) => draw(child, branch, depth + 1, ...box));
    }
  }
  let branch = 0;
  squarify(byWeight(root.children), 0, 0, width, height, (node, ...box) => draw(node, branch++, 0, ...box));
  return boxes;
}
