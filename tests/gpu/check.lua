-- Builds the GPU family's kernels with the vendors' compilers, and holds them to limits.lua:
--
--   clth tests/gpu/check.lua [--models] [--vendor NAME] [--work PATTERN] [--only PATTERN]
--
-- --models keeps to the kernels of the models, --work to those of some rows of WORK, and --only to
-- those whose line matches.

require 'cltorch'

local here = paths.dirname(paths.thisfile())
local check = assert(loadfile(here .. '/../support/check.lua'))(here .. '/../..')
local compile = assert(loadfile(here .. '/compile.lua'))(check)
local record = assert(loadfile(here .. '/record.lua'))(check)
local kernelFiles = assert(loadfile(here .. '/../drivers/support/kernels.lua'))(check)
local limits, listing = dofile(here .. '/limits.lua'), dofile(here .. '/listing.lua')

-- Those that compare results fail, since no kernel runs. Kernels that no default leads to only have
-- to build.
local WORK = {
  { name = 'graph', isModel = true },
  { name = 'lstm', isModel = true },
  { name = 'resnet', isModel = true },
  { name = 'products' },
  { name = 'convolutions' },
  { name = 'selftest' },
  {
    name = 'tour',
    script = 'tests/drivers/support/tour.lua',
    assignments = 'CLTORCH_FUSION=always',
  },
  { name = 'candidates', isSpare = true },
  { name = 'reserves', isSpare = true, assignments = "FAKE_REJECT='#define TK 16'" },
}

local cmd = torch.CmdLine()
cmd:option('--models', false, 'only the kernels that the models use')
cmd:option('--vendor', '', 'amd, nvidia or intel')
cmd:option('--work', '', 'a pattern for the programs that ask for kernels')
cmd:option('--only', '', "a pattern for the kernel's name, type and variant")
local options = cmd:parse(arg)

local counts = { passed = 0, failed = 0, skipped = 0 }

local function count(outcome, format, ...)
  counts[outcome] = counts[outcome] + 1
  print(format:format(...))
  io.stdout:flush()
end

-- Each source once, in the order of their titles.
local function collect(vendor)
  local kernels, known = {}, {}
  for _, work in ipairs(WORK) do
    if work.name:find(options.work) and (work.isModel or not options.models) then
      local script, words = work.script or 'tests/gpu/work.lua', not work.script and work.name or ''
      local found, output, status =
        record.kernels(vendor.name, work.assignments or '', check.root .. '/' .. script, words)
      if status ~= 0 and not (work.script and status == 1) then
        count('failed', 'FAIL %s ended with status %d:\n%s', work.name, status, output)
      end
      for _, kernel in ipairs(found) do
        local first = known[kernel.source] or kernel
        if first == kernel then
          kernels[#kernels + 1], kernel.isSpare = kernel, work.isSpare
        end
        known[kernel.source], first.localBytes =
          first, math.max(first.localBytes, kernel.localBytes)
      end
    end
  end
  table.sort(kernels, function(a, b)
    return a.title .. a.source < b.title .. b.source
  end)
  return kernels
end

local function expectAllReached(kernels)
  local unreached = kernelFiles.of('gpu')
  for _, kernel in ipairs(kernels) do
    unreached[kernel.name] = nil
  end
  for name, file in pairs(unreached) do
    count('failed', 'FAIL nothing asks for %s of %s', name, file)
  end
end

local LINE = '%9s %6s %7s %6s %5s %5s  %s'

local function percent(share)
  return share and ('%d%%'):format(100 * share) or ''
end

local function judge(vendor, kernel)
  if not kernel.listing then
    local cause = kernel.log:match('[^\n]*error[^\n]*') or kernel.log
    return count('failed', 'FAIL %s does not build (%s): %s', kernel.title, kernel.folder, cause)
  end
  local figures = vendor.figures(kernel.log, kernel.listing)
  figures.localBytes = figures.localBytes + kernel.localBytes
  if limits.hasLoop(kernel) then
    figures.share, figures.cover = listing.share(kernel.listing, vendor.read)
  end
  local line = LINE:format(
    figures.registers,
    figures.spills,
    figures.scratch,
    figures.localBytes,
    percent(figures.share),
    percent(figures.cover),
    kernel.title
  )
  local broken = table.concat(limits.broken(vendor, kernel, figures), ', ')
  if broken == '' then return count('passed', '%s', line) end
  count('failed', '%s\nFAIL %s (%s)', line, broken, kernel.folder)
end

local function checkVendor(vendor)
  local missing = compile.missing(vendor)
  if missing then
    return count('skipped', '\nSKIP %s: there is no build/gpu/%s', vendor.title, missing)
  end
  print('\n' .. vendor.title)
  local kernels, chosen = collect(vendor), {}
  if options.work == '' and not options.models then expectAllReached(kernels) end
  for _, kernel in ipairs(kernels) do
    if kernel.title:find(options.only) then chosen[#chosen + 1] = kernel end
  end
  compile.all(vendor, chosen, limits.hasLoop)
  print(LINE:format('registers', 'spills', 'scratch', 'local', 'loop', 'cover', 'kernel'))
  for _, kernel in ipairs(chosen) do
    judge(vendor, kernel)
  end
end

for _, vendor in ipairs(dofile(here .. '/vendors.lua')) do
  if options.vendor == '' or options.vendor == vendor.name then checkVendor(vendor) end
end
print(('\n%d passed, %d failed, %d skipped'):format(counts.passed, counts.failed, counts.skipped))
os.exit(counts.failed == 0 and counts.passed + counts.skipped > 0 and 0 or 1)
