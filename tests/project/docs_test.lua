-- Every ```lua block of the README and docs/ runs as a script of its own, in an empty folder.

local test, check = ...

local pages = { 'README.md' }
for name in paths.files(check.root .. '/docs', '%.md$') do
  table.insert(pages, 'docs/' .. name)
end

-- The blocks of a page, each as { line, code }.
local function luaBlocks(text)
  local blocks, number, open = {}, 0, nil
  for line in (text .. '\n'):gmatch('(.-)\r?\n') do
    number = number + 1
    if not open and line:find('^%s*```lua%s*$') then
      open = { line = number, code = '' }
    elseif open and line:find('^%s*```%s*$') then
      table.insert(blocks, open)
      open = nil
    elseif open then
      open.code = open.code .. line .. '\n'
    end
  end
  if open then error(('the block at line %d is not closed'):format(open.line)) end
  return blocks
end

local function run(block)
  check.withFolder(function(folder)
    -- The blank lines make an error's line number that of the page.
    check.writeFile(folder .. '/block.lua', ('\n'):rep(block.line) .. block.code)
    local command = 'cd %s && mkdir empty && cd empty && %s ../block.lua </dev/null'
    local output, status = check.shell(command:format(check.quote(folder), check.clth))
    if status ~= 0 then error(('exit status %d\n%s'):format(status, output), 0) end
  end)
end

for _, page in ipairs(pages) do
  for _, block in ipairs(luaBlocks(check.readFile(check.root .. '/' .. page))) do
    test(('%s:%d'):format(page, block.line), function()
      run(block)
    end)
  end
end
