-- Builds a suite from the files of one folder. Each file is called with `case`, a function
-- that adds (name, body, tolerance?) under the file's name, and with `shared`.

return function(folder, parts, shared)
  local suite = {}
  for _, part in ipairs(parts) do
    local function case(name, body, tolerance)
      suite[#suite + 1] = { part .. '/' .. name, body, tolerance }
    end
    assert(loadfile(folder .. part .. '.lua'))(case, shared)
  end
  return suite
end
