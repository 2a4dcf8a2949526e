-- The constructor tables of `threads` and `tds`.

---@param class table
---@param new function
---@return table constructor calling it calls `new`, and its fields are those of the class
return function(class, new)
  class.new = new
  return setmetatable({}, {
    __index = class,
    __newindex = class,
    __call = function(_, ...)
      return new(...)
    end,
  })
end
