-- Other programs than those of training: a sieve, eight queens, edit distance and run-length coding.
local function primes(limit)
  local crossed, found = {}, 0
  for i = 2, limit do
    if not crossed[i] then
      found = found + 1
      for j = i * i, limit, i do crossed[j] = true end
    end
  end
  return found
end

local function queens(size, row, columns)
  if row > size then return 1 end
  local ways = 0
  for column = 1, size do
    local free = true
    for above = 1, row - 1 do
      if columns[above] == column or math.abs(columns[above] - column) == row - above then free = false break end
    end
    if free then
      columns[row] = column
      ways = ways + queens(size, row + 1, columns)
    end
  end
  return ways
end

local function distance(a, b)
  local last = {}
  for j = 0, #b do last[j] = j end
  for i = 1, #a do
    local row = { [0] = i }
    for j = 1, #b do
      row[j] = math.min(last[j] + 1, row[j - 1] + 1, last[j - 1] + (a:byte(i) == b:byte(j) and 0 or 1))
    end
    last = row
  end
  return last[#b]
end

local coded = ("aaabccdddd"):rep(12000):gsub("(%a)%1?%1?", function(letter) return letter:upper() end)
print(primes(300000), queens(8, 1, {}), distance(("kitten"):rep(70), ("sitting"):rep(60)), #coded)
