-- How the examples talk to the user.

local script = {}

local name = paths.basename(arg[0], 'lua')

function script.say(format, ...)
  io.stdout:write(format:format(...), '\n')
  io.stdout:flush()
end

function script.quit(format, ...)
  io.stderr:write(name, ': ', format:format(...), '\n')
  os.exit(1)
end

---Calls `fn`, and turns an error into a message without a traceback.
---@param fn function
---@return any result
function script.attempt(fn, ...)
  local done, result = pcall(fn, ...)
  if not done then script.quit('%s', (tostring(result):gsub('^[^\n]-%.lua:%d+: ', ''))) end
  return result
end

---Quits unless the options of these names are whole numbers of at least `least`.
---@param options table
---@param least integer
---@param ... string
function script.expectWhole(options, least, ...)
  for _, option in ipairs({ ... }) do
    if not (options[option] >= least and options[option] % 1 == 0) then
      script.quit('-%s must be a whole number of at least %d', option, least)
    end
  end
end

return script
