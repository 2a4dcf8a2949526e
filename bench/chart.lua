-- Draws results as an SVG chart: a bar for each row or group, on a logarithmic scale from 1x.

local measure = require 'bench.measure'

local WIDTH, TOP, LINE, LEFT, RIGHT = 820, 64, 26, 330, 760
local STYLE = [[
text { font: 13px sans-serif; fill: #24292f }
.title { font-weight: bold; font-size: 15px }
.note { fill: #57606a; font-size: 12px }
line { stroke: #d0d7de }
.even, .range { stroke: #24292f }
.faster { fill: #54aeff }
.slower { fill: #ffa657 }]]

local function escaped(text)
  return (text:gsub('[&<>]', { ['&'] = '&amp;', ['<'] = '&lt;', ['>'] = '&gt;' }))
end

-- A group's range is that of its rows' medians.
local function barsOf(rows)
  local bars, byLabel = {}, {}
  for _, row in ipairs(rows) do
    local label = ('%s, over %s'):format(row.group or row.name, row.peer)
    if not byLabel[label] then
      byLabel[label] = { label = label, medians = {} }
      bars[#bars + 1] = byLabel[label]
    end
    local bar = byLabel[label]
    table.insert(bar.medians, row.ratio.median)
    bar.ratio = #bar.medians == 1 and row.ratio or measure.spread(bar.medians)
  end
  return bars
end

-- The powers of two that the axis spans.
local function axisOf(bars)
  local first, last = -1, 1
  for _, bar in ipairs(bars) do
    first = math.min(first, math.floor(math.log(bar.ratio.least, 2)))
    last = math.max(last, math.ceil(math.log(bar.ratio.most, 2)))
  end
  return first, last
end

---@param results table as in the JSON file
---@return string svg
return function(results)
  local bars, lines = barsOf(results.rows), {}
  local first, last = axisOf(bars)
  local bottom = TOP + LINE * #bars
  local function x(ratio)
    return LEFT + (RIGHT - LEFT) * (math.log(ratio, 2) - first) / (last - first)
  end
  local function add(format, ...)
    lines[#lines + 1] = format:format(...)
  end
  local function text(class, anchor, left, top, words)
    local format = '<text class="%s" text-anchor="%s" x="%.1f" y="%d">%s</text>'
    add(format, class, anchor, left, top, escaped(words))
  end
  local function line(class, ...)
    add('<line class="%s" x1="%.1f" y1="%d" x2="%.1f" y2="%d"/>', class, ...)
  end

  add('<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 %d %d">', WIDTH, bottom + 32)
  add('<style>\n%s\n</style>', STYLE)
  add('<rect width="%d" height="%d" rx="6" fill="#fff"/>', WIDTH, bottom + 32)
  text('title', 'start', 16, 26, "cltorch's speed over each peer's: median and range")
  text('note', 'start', 16, 46, ('%s, %d cores'):format(results.device, results.cores))
  for power = first, last do
    line(power == 0 and 'even' or 'grid', x(2 ^ power), TOP, x(2 ^ power), bottom)
    text('note', 'middle', x(2 ^ power), bottom + 18, ('%g×'):format(2 ^ power))
  end
  for i, bar in ipairs(bars) do
    local middle, ratio = TOP + LINE * (i - 0.5), bar.ratio
    local from, to = x(math.min(ratio.median, 1)), x(math.max(ratio.median, 1))
    local format = '<rect class="%s" x="%.1f" y="%d" width="%.1f" height="16"/>'
    add(format, ratio.median < 1 and 'slower' or 'faster', from, middle - 8, to - from)
    line('range', x(ratio.least), middle, x(ratio.most), middle)
    text('label', 'end', LEFT - 10, middle + 4, bar.label)
    local value = (ratio.median < 10 and '%.2f×' or '%.0f×'):format(ratio.median)
    text('value', 'start', x(math.max(ratio.most, 1)) + 6, middle + 4, value)
  end
  add('</svg>\n')
  return table.concat(lines, '\n')
end
