local test, check = ...

require('image')

local function idx(tensor)
  local header = '\0\0\8' .. string.char(tensor:dim())
  for dim = 1, tensor:dim() do
    header = header .. string.char(0, 0, math.floor(tensor:size(dim) / 256), tensor:size(dim) % 256)
  end
  return header .. tensor:storage():string()
end

-- Noise, with a bright band whose height gives the class.
local function writeSet(folder, name, count)
  local pictures = torch.ByteTensor(count, 12, 12):random(0, 100)
  local labels = torch.ByteTensor(count):random(0, 2)
  for i = 1, count do
    pictures[i]:narrow(1, 4 * labels[i] + 1, 4):add(150)
  end
  check.writeFile(('%s/%s-images-idx3-ubyte'):format(folder, name), idx(pictures))
  check.writeFile(('%s/%s-labels-idx1-ubyte'):format(folder, name), idx(labels))
end

local function withData(fn)
  check.withFolder(function(folder)
    torch.manualSeed(1)
    writeSet(folder, 'train', 160)
    writeSet(folder, 't10k', 32)
    local command = 'cd %s && gzip -q train-*te 2>/dev/null; %s %s -data . '
    local script = check.quote(check.root .. '/examples/mnist.lua')
    fn(function(options)
      return check.shell(command:format(check.quote(folder), check.clth, script) .. options)
    end, folder)
  end)
end

test('it learns from plain and gzipped files, and saves a curve and the weights', function()
  withData(function(run, folder)
    local output, status = run('-batch 16 -epochs 2 -save lenet.safetensors')
    assert(status == 0, output)
    check.matches(output, 'step +20 of 20 +loss 0%.0.*epoch 2: test accuracy 100%.00%%')
    check.equal(
      cltorch.load(folder .. '/lenet.safetensors')['9.weight']:size():totable(),
      { 3, 128 }
    )

    local curve = image.load(folder .. '/mnist_loss.png', 3, 'byte')
    local rows = curve[1]:eq(20):nonzero():double()
    local function heightAt(columns)
      return rows:select(2, 1)[columns]:mean()
    end
    assert(heightAt(rows:select(2, 2):lt(100)) < heightAt(rows:select(2, 2):gt(500)) - 100)
  end)
end)

test('what it cannot use gets a clear message', function()
  withData(function(run, folder)
    local function refuses(options, message)
      local output, status = run(options)
      check.equal(status, 1)
      check.matches(output, '^mnist: [^\n]*' .. message)
    end
    refuses('-data absent', 'has no train%-images.*dataset%-fashion%-mnist')
    refuses('-batch 0', '%-batch must be a whole number')
    refuses('-plot curve.gif', '%-plot must end in')
    refuses('-save absent/lenet.t7', 'cannot write the model absent/lenet.t7')
    refuses('-save .', 'cannot write the model')
    refuses('-save lenet.npy', 'cannot write the model')
    refuses('-plot curve.pgm', 'cannot write the plot')
    refuses('-plot both.png -save ./both.png', 'both.png')
    check.shell(
      ('cd %s && ln -s t10k-labels-idx1-ubyte a.png && ln -s a.png a.t7'):format(
        check.quote(folder)
      )
    )
    refuses('-plot a.png', 'a.png would overwrite')
    refuses('-save a.t7', 'a.t7 would overwrite')
    local labels = folder .. '/t10k-labels-idx1-ubyte'
    check.writeFile(labels, idx(torch.ByteTensor(5):zero()))
    refuses('', '32 pictures and 5 labels')
    check.writeFile(labels, check.readFile(labels):sub(1, -2))
    refuses('', 'unexpected end of file')
  end)
end)
