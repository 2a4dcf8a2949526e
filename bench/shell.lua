-- Shell commands, and workers that stay alive between rounds.

local shell = {}

---@param words (string|number)[]
---@return string line with each word quoted
function shell.line(words)
  local quoted = {}
  for i, word in ipairs(words) do
    quoted[i] = "'" .. tostring(word):gsub("'", [['\'']]) .. "'"
  end
  return table.concat(quoted, ' ')
end

---@param words (string|number)[]
---@return string output the command's, without its errors or its last line end
function shell.output(words)
  local pipe = assert(io.popen(shell.line(words) .. ' 2>/dev/null </dev/null'))
  local text = pipe:read('*a')
  pipe:close()
  return (text:gsub('\n$', ''))
end

---Calls `job` with an empty folder, which is removed afterwards.
---@generic T
---@param job fun(folder: string): T
---@return T
function shell.withFolder(job)
  local folder = shell.output { 'mktemp', '-d' }
  assert(folder ~= '', 'cannot make a temporary folder')
  local ok, result = pcall(job, folder)
  shell.output { 'rm', '-rf', folder }
  if not ok then error(result, 0) end
  return result
end

---@class bench.Worker
local Worker = {}
Worker.__index = Worker

-- Whatever else a worker prints is kept to explain its death.
local function awaitReply(self)
  local others = {}
  for line in self.replies:lines() do
    if line:sub(1, 1) == '@' then return line:sub(2) end
    others[#others + 1] = line
  end
  error(('%s stopped:\n%s'):format(self.name, table.concat(others, '\n'):sub(-1500)), 0)
end

local function send(self, command)
  self.commands:write(command, '\n')
  self.commands:flush()
end

---@param command string
---@return string reply
function Worker:ask(command)
  send(self, command)
  return awaitReply(self)
end

function Worker:stop()
  if io.type(self.replies) ~= 'file' then return end
  send(self, 'stop')
  self.replies:close()
  self.commands:close()
end

local started = 0

---Returns once the worker is ready.
---@param name string
---@param words (string|number)[]
---@param folder string
---@return bench.Worker
function shell.start(name, words, folder)
  started = started + 1
  local fifo = folder .. '/commands' .. started
  shell.output { 'mkfifo', fifo }
  local replies =
    assert(io.popen(('exec %s 2>&1 <%s'):format(shell.line(words), shell.line { fifo })))
  -- With a reader of our own, writing to a dead worker raises no signal.
  local commands = assert(io.open(fifo, 'r+'))
  local worker = setmetatable({ name = name, replies = replies, commands = commands }, Worker)
  local ready, problem = pcall(awaitReply, worker)
  if ready then return worker end
  worker:stop()
  error(problem, 0)
end

return shell
