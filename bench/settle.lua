-- Idle threads of a BLAS spin for a while, and would take cores from the other side.

require 'sys'

return function()
  for _ = 1, 50 do
    local before = os.clock()
    sys.sleep(0.01)
    if os.clock() - before < 0.002 then return end
  end
end
