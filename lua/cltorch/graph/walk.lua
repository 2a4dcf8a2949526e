-- Traversal, without recursion: unrolled networks make very deep graphs.

local walk = {}

---Appends an item unless it is there. The list also maps each item to its position.
---@param list table
---@param item table
---@return integer position
function walk.enlist(list, item)
  if not list[item] then
    list[#list + 1] = item
    list[item] = #list
  end
  return list[item]
end

---@generic T
---@param starts T[]
---@param neighbours fun(node: T): T[]
---@return T[] order each node after its neighbours, which are taken first to last
---@return boolean cyclic
function walk.postOrder(starts, neighbours)
  local order, state, cyclic = {}, {}, false
  local stack = { { around = starts, taken = 0 } }
  while #stack > 0 do
    local top = stack[#stack]
    top.taken = top.taken + 1
    local node = top.around[top.taken]
    if not node then
      stack[#stack] = nil
      if top.node then
        order[#order + 1], state[top.node] = top.node, 'done'
      end
    elseif not state[node] then
      state[node] = 'open'
      stack[#stack + 1] = { node = node, around = neighbours(node), taken = 0 }
    elseif state[node] == 'open' then
      cyclic = true
    end
  end
  return order, cyclic
end

return walk
