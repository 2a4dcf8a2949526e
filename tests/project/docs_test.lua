-- Runs the code blocks of the manual, and follows its links. CONTRIBUTING.md has the rules.

local test, check = ...

local pages = { 'README.md', 'CONTRIBUTING.md' }
for name in paths.files(check.root .. '/docs', '%.md$') do
  table.insert(pages, 'docs/' .. name)
end

-- Returns a page's blocks, and its text without them.
local function parse(page)
  local blocks, prose, number, open, note = {}, {}, 0, nil, nil
  for line in (check.readFile(check.root .. '/' .. page) .. '\n'):gmatch('(.-)\r?\n') do
    number = number + 1
    local language, file = line:match('^%s*```(%a*) ?(%S*)$')
    if open and language then
      table.insert(blocks, open)
      open = nil
    elseif open then
      open.code = open.code .. line .. '\n'
    elseif language then
      open = { line = number, language = language, file = file, note = note, code = '' }
    else
      if line:find('^    ') and prose[#prose] == '' then
        error(('%s:%d: an indented block would not be run'):format(page, number))
      end
      prose[#prose + 1] = line
    end
    note = line:match('^<!%-%- (.*) %-%->$')
  end
  if open then error(('%s:%d: the block is not closed'):format(page, open.line)) end
  return blocks, table.concat(prose, '\n')
end

-- What a reader would have at hand.
local function furnish(folder)
  for name in ('bench bin build examples tests'):gmatch('%S+') do
    check.shell(('ln -s %s %s'):format(check.quote(check.root .. '/' .. name), check.quote(folder)))
  end
  check.writeFile(folder .. '/book.txt', ('Once upon a time there was a tensor.\n'):rep(400))
  check.writeFile(folder .. '/train.lua', 'assert(torch.ClTensor { 1, 2 }:sum() == 3)')
  torch.save(folder .. '/model.t7', require('nn').Linear(2, 3))
end

-- The last three let Open MPI run as root, and with more ranks than cores.
local ENVIRONMENT = 'PATH="$PWD/bin:$PWD/build/python/bin:$PATH" OMPI_ALLOW_RUN_AS_ROOT=1'
  .. ' OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 OMPI_MCA_rmaps_base_oversubscribe=1'

local INTERPRETERS = { lua = 'clth', sh = 'sh -e', python = 'python3' }

local function run(block, folder)
  local name = block.file ~= '' and block.file or 'block'
  -- The blank lines make an error's line number that of the page.
  check.writeFile(folder .. '/' .. name, ('\n'):rep(block.line) .. block.code)
  local interpreter = INTERPRETERS[block.language] or error('the block needs a language', 0)
  local command = 'cd %s && export %s && %s %s </dev/null'
  local output, status =
    check.shell(command:format(check.quote(folder), ENVIRONMENT, interpreter, name))
  if status ~= 0 then error(('exit status %d\n%s'):format(status, output), 0) end
end

-- Why a block cannot run on this machine.
local function obstacle(block)
  if block.language == 'python' then
    local probe = "cd %s && export %s && python3 -c 'import onnx, onnxruntime'"
    local _, status = check.shell(probe:format(check.quote(check.root), ENVIRONMENT))
    return status ~= 0 and "Python's onnx and onnxruntime"
  end
  if block.language ~= 'sh' then return nil end
  local isPocl = cltorch.getDeviceProperties(1).platformName == 'Portable Computing Language'
  return (block.code:find('mpirun') and not paths.findprogram('mpirun') and 'mpirun')
    or (block.code:find('counts%.lua') and not paths.findprogram('oclgrind') and 'Oclgrind')
    or (block.code:find('POCL_') and not isPocl and 'PoCL')
end

local function verify(block, folder)
  local runner = (block.note or ''):match('^run by: (%S+)$')
  if runner then
    return assert(paths.filep(check.root .. '/' .. runner), runner .. ' is missing')
  end
  if not block.file:find('/') then return run(block, folder) end
  local source = check.readFile(check.root .. '/' .. block.file)
  assert(source:find(block.code, 1, true), block.file .. ' no longer holds this')
end

local function anchors(prose)
  local found = {}
  for heading in ('\n' .. prose):gmatch('\n#+ ([^\n]+)') do
    found[heading:lower():gsub('[^%w _-]', ''):gsub(' ', '-')] = true
  end
  return found
end

local function followLinks(page, prose)
  for target, anchor in prose:gmatch('%]%(([^):#]*)#?([^):]*)%)') do
    local path = target == '' and page or paths.dirname(page) .. '/' .. target
    assert(paths.filep(check.root .. '/' .. path), target .. ' does not exist')
    local found = anchor == '' or anchors(select(2, parse(path)))[anchor]
    assert(found, ('%s has no heading #%s'):format(path, anchor))
  end
end

for _, page in ipairs(pages) do
  local blocks, prose = parse(page)
  test(page .. ' has no broken link', function()
    followLinks(page, prose)
    local name = page:match('^docs/.*')
    assert(not name or check.readFile(check.root .. '/README.md'):find(name, 1, true), 'unlisted')
  end)
  check.withFolder(function(folder)
    furnish(folder)
    for _, block in ipairs(blocks) do
      local name = ('%s:%d'):format(page, block.line)
      local isProse = block.language == 'text' and block.file == ''
      if not (isProse or (block.note or ''):find('^not run: %S')) then
        test(name, function()
          if obstacle(block) then check.skip('it needs ' .. obstacle(block)) end
          verify(block, folder)
        end)
      end
    end
  end)
end
