-- The slope of an absolute difference. Torch7 gives it one at zero too, so equal values move apart.

local shapes = require('clnn.shapes')

local ties = {}

---Turns each difference into 1 or -1, in place. On the host a zero draws its sign from Torch7's
---stream. On a device it gives 1, because counting the zeros would wait.
---@param differences torch.Tensor
---@return torch.Tensor differences
function ties.sign(differences)
  if shapes.onDevice(differences) then return differences:sign():add(0.5):sign() end
  local tied = differences:sign():eq(0)
  local count = tied:sum()
  if count > 0 then
    differences:maskedCopy(tied, differences.new(count):random(2):mul(2):add(-3))
  end
  return differences
end

return ties
