-- Calls, tables, strings, closures and the collector, as a typical script uses them.
local function fib(n) return n < 2 and n or fib(n - 1) + fib(n - 2) end

local function tree(depth) return depth == 0 and {} or { tree(depth - 1), tree(depth - 1) } end
local function count(node) return node[1] and 1 + count(node[1]) + count(node[2]) or 1 end

local function words(total)
  local seen, list = {}, {}
  for i = 1, total do list[i] = string.format("w%d", i * 7919 % 1009) end
  for word in table.concat(list, " "):gmatch("%w+") do seen[word] = (seen[word] or 0) + 1 end
  table.sort(list)
  return #list + seen.w1
end

local Point = {}
Point.__index = Point
function Point:moved(by) return setmetatable({ x = self.x + by, y = self.y * 0.5 + by }, Point) end

local point, sum = setmetatable({ x = 0, y = 0 }, Point), 0
for i = 1, 200000 do point = point:moved(i % 3) end
for i = 1, 1000000 do sum = sum + (i & 7) * 1.5 / i end
print(fib(27), count(tree(15)), words(40000), point.x, math.floor(sum))
