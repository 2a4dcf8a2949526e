local test, check = ...

require('optim')

test('ConfusionMatrix counts classes and scores, from the host or the device', function()
  local matrix = optim.ConfusionMatrix({ 'cat', 'dog', 'eel' })
  matrix:add(2, 1)
  matrix:add(torch.Tensor({ 0.7, 0.2, 0.1 }), 1)
  matrix:batchAdd(torch.ClTensor({ { 0, 1, 0 }, { 0, 2, 1 } }), torch.ClTensor({ 2, 2 }))
  check.raises(
    'class 4 is not between 1 and 3',
    matrix.batchAdd,
    matrix,
    torch.ones(2),
    torch.Tensor({ 1, 4 })
  )
  check.equal(matrix.mat, { { 1, 1, 0 }, { 0, 2, 0 }, { 0, 0, 0 } })
  check.matches(tostring(matrix), '50%.000%% \t%[class: cat%].*global correct: 75%%')
  check.close({ matrix.averageValid, matrix.averageUnionValid }, { 3 / 4, 7 / 12 })
  check.close({ matrix:farFrr() }, { { 0.5, 0, -1 }, { 0, 0.5, -1 }, { 0.5, 0 }, { 0, 0.5 } })
end)

test('ConfusionMatrix skips padding, and weighs classes equally in farFrr', function()
  local matrix = optim.ConfusionMatrix(3)
  matrix:batchAdd(torch.Tensor({ 1, 1, 2, 2, 2, 1, 3 }), torch.Tensor({ 1, 2, 2, 2, 2, 3, 0 }))
  matrix:add(1, 0)
  check.raises('class nan', matrix.add, matrix, 1, 0 / 0)
  check.equal(matrix.mat, { { 1, 0, 0 }, { 1, 3, 0 }, { 1, 0, 0 } })
  check.close(select(2, matrix:farFrr()), { (1 / 4 + 1) / 2, 0, 0 })
end)

test('Logger writes a header and a row for each call', function()
  check.withFolder(function(folder)
    local logger = optim.Logger(folder .. '/logs/run.log')
    logger:setNames({ 'loss', 'step' })
    logger:add({ 0.5, 1 })
    logger:add({ step = 2, loss = -0.25 })
    check.raises("no column 'rate'", logger.add, logger, { rate = 1 })
    local expected = 'loss\tstep\t\n 5.0000e-01\t 1.0000e+00\t\n-2.5000e-01\t 2.0000e+00\t\n'
    check.equal(check.readFile(folder .. '/logs/run.log'), expected)
  end)
end)
