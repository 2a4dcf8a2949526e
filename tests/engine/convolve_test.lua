local test, check = ...

-- Small whole numbers make every sum exact, in any order.
local function numbers(...)
  return torch.FloatTensor(...):random(7):add(-4)
end

test('device convolutions equal the host in every form', function()
  local cases = {
    { 2, { 7, 41 }, { 3, 4 } },
    { 2, { 1, 1 }, { 1, 1 } },
    { 2, { 3, 6, 18 }, { 3, 2, 3 } },
    { 2, { 3, 9, 5 }, { 4, 3, 3, 5 } },
    { 2, { 40, 37 }, { 40, 35 } },
    { 3, { 4, 5, 19 }, { 2, 3, 2 } },
    { 3, { 2, 4, 3, 5 }, { 2, 3, 3, 1 } },
    { 3, { 5, 5, 6, 7 }, { 1, 5, 5, 6, 6 } },
    { 3, { 3, 4, 4, 4 }, { 2, 3, 2, 2, 2 } },
  }
  for _, case in ipairs(cases) do
    local image, kernel = numbers(unpack(case[2])), numbers(unpack(case[3]))
    for _, name in ipairs { 'conv' .. case[1], 'xcorr' .. case[1] } do
      for _, mode in ipairs { 'V', 'F' } do
        check.equal(torch[name](image:cl(), kernel:cl(), mode), torch[name](image, kernel, mode))
      end
    end
  end
end)

test('views, results that share the input, and infinite weights', function()
  local function results(x)
    local image, kernel = x[{ { 2, 9 } }], x[{ { 1, 2 }, { 3, 5 } }]:t()
    local infinite = x.new { { 1, math.huge }, { 2, 1 } }
    local full = torch.conv2(image:clone():abs():add(1), infinite, 'F')
    torch.xcorr2(x[{ { 1, 6 }, { 2, 20 } }], image, kernel)
    return { full, x }
  end
  local x = numbers(9, 20)
  check.equal(results(x:cl()), results(x))
end)
