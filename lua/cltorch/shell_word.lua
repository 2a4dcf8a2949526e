---Quotes text so that a POSIX shell takes it as one word, and expands nothing in it.
---@param text string
---@return string
return function(text)
  return "'" .. text:gsub("'", [['\'']]) .. "'"
end
