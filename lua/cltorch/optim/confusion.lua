-- optim.ConfusionMatrix: counts of predictions on the host, with a row for each true class.

---@class optim.ConfusionMatrix
---@field mat torch.LongTensor
local Matrix = torch.class('optim.ConfusionMatrix')

---@param count integer|string[] the number of classes, or their names
---@param names? string[]
function Matrix:__init(count, names)
  if type(count) == 'table' then
    count, names = #count, count
  end
  self.nclasses, self.classes = count, names or {}
  self.mat = torch.LongTensor(count, count)
  self.valids, self.unionvalids = torch.FloatTensor(count), torch.FloatTensor(count)
  self:zero()
end

function Matrix:zero()
  self.mat:zero()
  self.valids:zero()
  self.unionvalids:zero()
  self.totalValid, self.averageValid = 0, 0
end

-- Rows of scores become the class of their highest, and a single column holds classes already.
local function classesOf(batch)
  if batch:dim() > 2 then error('ConfusionMatrix: expected a vector or a matrix', 3) end
  if batch:dim() == 2 and batch:size(2) > 1 then batch = select(2, batch:max(2)) end
  return batch:double():contiguous():view(-1):totable()
end

local function checked(self, class)
  if class >= 1 and class <= self.nclasses then return math.floor(class) end
  error(('ConfusionMatrix: class %g is not between 1 and %d'):format(class, self.nclasses), 4)
end

local function record(self, predictions, targets)
  if #predictions ~= #targets then
    error(('ConfusionMatrix: %d predictions for %d targets'):format(#predictions, #targets), 3)
  end
  local cells = {}
  for i, target in ipairs(targets) do
    -- A target below 1 marks padding.
    if target >= 1 or target ~= target then
      table.insert(cells, { checked(self, target), checked(self, predictions[i]) })
    end
  end
  for _, cell in ipairs(cells) do
    self.mat[cell] = self.mat[cell] + 1
  end
end

local function classOf(sample)
  return type(sample) == 'number' and { sample } or classesOf(sample:contiguous():view(1, -1))
end

---@param prediction integer|torch.Tensor a class, or a score for each
---@param target integer|torch.Tensor the same
function Matrix:add(prediction, target)
  record(self, classOf(prediction), classOf(target))
end

Matrix._add = Matrix.add

---@param predictions torch.Tensor a vector of classes, or a row of scores for each sample
---@param targets torch.Tensor the same
function Matrix:batchAdd(predictions, targets)
  record(self, classesOf(predictions), classesOf(targets))
end

-- Returns for each class its hits, its samples, and how often it was predicted.
local function tallies(self)
  local counts, hits = self.mat:double(), torch.DoubleTensor(self.nclasses)
  for class = 1, self.nclasses do
    hits[class] = counts[class][class]
  end
  return hits, counts:sum(2):view(-1), counts:sum(1):view(-1)
end

local function meanWhere(values, known)
  local total, count = 0, 0
  for i = 1, values:size(1) do
    if known[i] > 0 then
      total, count = total + values[i], count + 1
    end
  end
  return total / count
end

---Updates `valids`, `unionvalids`, `totalValid`, `averageValid` and `averageUnionValid`.
function Matrix:updateValids()
  local hits, samples, predicted = tallies(self)
  self.valids:copy(torch.cdiv(hits, samples))
  self.unionvalids:copy(torch.cdiv(hits, samples + predicted - hits))
  self.totalValid = hits:sum() / samples:sum()
  self.averageValid = meanWhere(self.valids, samples)
  self.averageUnionValid = meanWhere(self.unionvalids, samples)
end

---A class's rate of false acceptance is the mean share of each other class that is taken for it.
---@return torch.Tensor falseRejections the rate for each class, or -1 for one without samples
---@return torch.Tensor falseAcceptances the same
---@return torch.Tensor definedRejections the rates of the classes with samples
---@return torch.Tensor definedAcceptances
function Matrix:farFrr()
  local _, samples = tallies(self)
  local shares = self.mat:double():cdiv(torch.cmax(samples, 1):view(-1, 1):expandAs(self.mat))
  local others = samples:gt(0):sum() - 1
  local rejections, acceptances, defined = {}, {}, { {}, {} }
  for class = 1, self.nclasses do
    rejections[class], acceptances[class] = -1, -1
    if samples[class] > 0 then
      rejections[class], shares[class][class] = 1 - shares[class][class], 0
      acceptances[class] = shares:select(2, class):sum() / others
      table.insert(defined[1], rejections[class])
      table.insert(defined[2], acceptances[class])
    end
  end
  return torch.Tensor(rejections),
    torch.Tensor(acceptances),
    torch.Tensor(defined[1]),
    torch.Tensor(defined[2])
end

---Fails, as it does in a Torch7 without Qt.
function Matrix:render()
  error('ConfusionMatrix: render needs Qt; print the matrix, or save a picture of its `mat`', 2)
end

function Matrix:__tostring__()
  self:updateValids()
  local lines, cell =
    { 'ConfusionMatrix:' }, ('%%%dd'):format(math.max(8, #('%d'):format(self.mat:max()) + 1))
  for class, row in ipairs(self.mat:totable()) do
    for i, count in ipairs(row) do
      row[i] = cell:format(count)
    end
    local name = self.classes[1] and ('\t[class: %s]'):format(self.classes[class] or '') or ''
    lines[class + 1] = ('%s[%s]%s  %2.3f%% %s'):format(
      class == 1 and '[' or ' ',
      table.concat(row),
      class == self.nclasses and ']' or ' ',
      self.valids[class] * 100,
      name
    )
  end
  lines[#lines + 1] = (' + average row correct: %s%% '):format(self.averageValid * 100)
  lines[#lines + 1] = (' + average rowUcol correct (VOC measure): %s%% '):format(
    self.averageUnionValid * 100
  )
  lines[#lines + 1] = (' + global correct: %s%%'):format(self.totalValid * 100)
  return table.concat(lines, '\n')
end
