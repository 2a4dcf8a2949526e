local test, check = ...

require('nngraph')

test('nesting works on each tensor of nested tables', function()
  local nesting = require('nngraph.nesting')
  local original = { torch.ones(2), { torch.ones(3) } }
  local copy = nesting.cloneNested(original)
  nesting.fillNested(copy, 2)
  nesting.addNestedTo(copy, original)
  check.equal({ copy, original }, { { { 3, 3 }, { { 3, 3, 3 } } }, { { 1, 1 }, { { 1, 1, 1 } } } })

  local other = { torch.zeros(1), extra = torch.ones(1) }
  check.raises('missing key', nesting.copyNested, { torch.ones(1) }, other)
  check.raises('missing key', nesting.copyNested, other, { torch.ones(1) })
  nesting.resizeNestedAs(other, original)
  nesting.copyNested(other, copy)
  check.equal(other, copy)
  assert(other.extra == nil)
end)

test('utils tells lists from objects', function()
  local utils = require('nngraph.utils')
  assert(utils.istable({}) and not utils.istable(nn.Tanh()) and not utils.istable(1))
  assert(utils.istorchclass(nn.Tanh()) and not utils.istorchclass({}))
  check.matches(utils.expectingNodeErrorMessage(nn.Tanh(), 'inputs', 2), '^inputs%[2%] is nn.Tanh')
end)

test('simple_print joins the nodes on both sides of those that compute nothing', function()
  local input = nn.Identity()()
  local net = nn.gModule({ input }, { input - nn.Tanh() - nn.Identity() - nn.Abs() })
  local text = nngraph.simple_print.todot(net.fg, 'title')
  assert(not text:find('Identity'))
  check.matches(text, '\nn1%b[];\nn2%b[];\nn2 %-> n1;\n}')
end)
