-- The REPL on a pseudo-terminal.

local test, check = ...

local complete = require 'cltorch.launcher.complete'
local ffi = require 'ffi'

ffi.cdef [[
  int posix_openpt(int), grantpt(int), unlockpt(int), close(int);
  const char *ptsname(int);
  struct pollfd { int fd; short events, revents; };
  int poll(struct pollfd *, unsigned long, int);
  intptr_t read(int, char *, size_t), write(int, const char *, size_t);
]]
local C = ffi.C
local O_RDWR, POLLIN, PATIENCE_MS = 2, 1, 30000
local PROMPT, UP = 'clth> $', '\27[A'
local SETTLE_SECONDS = 0.2 -- a line editor shows its prompt just before it starts to wait

local function readUntil(terminal, pattern)
  local seen, buffer = '', ffi.new('char[4096]')
  while not seen:find(pattern) do
    local ready = C.poll(ffi.new('struct pollfd[1]', { { terminal, POLLIN } }), 1, PATIENCE_MS)
    local count = ready > 0 and C.read(terminal, buffer, 4096) or 0
    if count <= 0 then check.matches(seen, pattern) end
    seen = (seen .. ffi.string(buffer, count)):gsub('\27%[[%d?]*%a', ''):gsub('[\a\r]', '')
  end
end

-- Calls talk(send, interrupt). Both act, then wait for output that matches their last argument.
local function converse(home, talk)
  local terminal = C.posix_openpt(O_RDWR)
  assert(terminal >= 0 and C.grantpt(terminal) == 0 and C.unlockpt(terminal) == 0)
  local device = ffi.string(C.ptsname(terminal))
  local command = 'exec 3>&1 <%s >%s 2>&1; echo $$ >&3; cd %s; HOME=%s TERM=xterm exec %s'
  local child =
    io.popen(command:format(device, device, check.quote(check.root), check.quote(home), check.clth))
  local pid = child:read('*l')

  local function send(keys, pattern)
    C.write(terminal, keys, #keys)
    readUntil(terminal, pattern)
  end
  local function interrupt(pattern)
    sys.sleep(SETTLE_SECONDS)
    os.execute('kill -INT ' .. pid)
    readUntil(terminal, pattern)
  end

  local ok, problem = pcall(function()
    readUntil(terminal, PROMPT)
    talk(send, interrupt)
    sys.sleep(SETTLE_SECONDS)
    send('\4', '\n')
  end)
  if not ok then os.execute('kill -KILL ' .. pid) end
  child:close()
  C.close(terminal)
  assert(ok, problem)
end

test('prompts for more lines, and needs no home', function()
  converse('/nonexistent', function(send)
    send('6 *\n', '%.%.> $')
    send('7\n', '\n42\n' .. PROMPT)
  end)
end)

test('completes names and files, and remembers lines between runs', function()
  check.withFolder(function(home)
    converse(home, function(send)
      send('io.open("LICEN\t', 'LICENSE')
      send('\21x = torch.FloatTen\t(5)\n', '\n' .. PROMPT)
      send('x:nEle\t()\n', '\n5\n' .. PROMPT)
      send('6 * 7\n', '\n42\n' .. PROMPT)
    end)
    converse(home, function(send)
      send(UP .. '\n', '\n42\n' .. PROMPT)
    end)
  end)
end)

test('Ctrl-C stops the running code, again and again, and keeps the variables', function()
  converse('/nonexistent', function(send, interrupt)
    send('kept = 42\n', '\n' .. PROMPT)
    for _ = 1, 2 do
      send('print(1 + 1) while true do sys.sleep(0.01) end\n', '\n2\n')
      interrupt('interrupted!.*' .. PROMPT)
    end
    send('kept\n', '\n42\n' .. PROMPT)
  end)
end)

test('Ctrl-C at the prompt drops the entry', function()
  converse('/nonexistent', function(send, interrupt)
    send('if true then\n', '%.%.> $')
    send('half a line', 'half a line')
    interrupt(PROMPT)
    send('more', 'more')
    send('\3', '\n' .. PROMPT)
    send('6 * 7\n', '\n42\n' .. PROMPT)
  end)
end)

test('completion follows fields and classes, and runs no code', function()
  local trap = setmetatable({}, { __index = error })
  local child = setmetatable({ size = 1 }, { __index = { sing = print } })
  rawset(_G, 'sample', { tensor = torch.Tensor(), child = child, trap = trap, text = 'a' })
  check.equal(complete('sample.child.si'), { 'sample.child.sing', 'sample.child.size' })
  check.equal(complete('sample.child:si'), { 'sample.child:sing' })
  check.equal(complete('sample.tensor:isContig'), { 'sample.tensor:isContiguous' })
  check.equal(complete('sample.text:upp'), { 'sample.text:upper' })
  check.equal(complete('sample.trap.x.y'), {})
  check.equal(complete('1/samp'), { '1/sample' })
  check.equal(complete('a..samp'), { 'a..sample' })
  check.equal(complete('elsei'), { 'elseif' })
  check.equal(complete('absent.'), {})
  rawset(_G, 'sample', nil)
end)
