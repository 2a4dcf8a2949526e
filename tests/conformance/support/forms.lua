-- Expands one operation into a case per call form:
--
--   method      x:op(...) on contiguous operands
--   strided     x:op(...) on transposed, narrowed and expanded operands
--   function    torch.op(x, ...) on strided operands, which must stay unchanged
--   result      res:op(x, ...) into a strided res, and torch.op(res, x, ...) into an empty one
--
-- forms(case, name, arguments, options): the method is the first word of `name`, and
-- arguments(t, make) returns x, ..., creating each tensor with make(domain, sizes).
-- Options:
--
--   scalar        there is no result form
--   indexed       indices are a second result
--   resultOnly    there is no x:op(...) form, and res must already have the right sizes
--   dense         no operand is expanded
--   resultLayout  the layout of res in res:op(x, ...)

local operands = ...
local layouts, signed = operands.layouts, operands.domains.signed

-- The layouts given to the first, second and third tensor operand.
local CONTIGUOUS = { 'contiguous', 'contiguous', 'contiguous' }
local METHOD_STRIDES = { 'transposed', 'narrowed', 'expanded' }
local FUNCTION_STRIDES = { 'narrowed', 'expanded', 'transposed' }

-- Returns the argument list and the tensor behind its first operand.
local function prepare(t, arguments, plan, options)
  local bases = {}
  local function make(domain, sizes)
    local layout = plan[#bases + 1]
    if options.dense and layout == 'expanded' then layout = 'transposed' end
    local view, base = layouts[layout](t, domain, sizes)
    bases[#bases + 1] = base
    return view
  end
  local list = { arguments(t, make) }
  return list, bases[1]
end

local function callMethod(method, receiver, ...)
  return receiver[method](receiver, ...)
end

local function resultForm(t, method, list, options)
  local model, indices = torch[method](unpack(list))
  local function call(fn, result)
    if options.indexed then return { fn(result, indices.new(), unpack(list)) } end
    return { fn(result, unpack(list)) }
  end
  local sizes = operands.sizesOf(model)
  local first, base = layouts[options.resultLayout or 'transposed'](t, signed, sizes)
  local second = options.resultOnly and signed(t, sizes) or base.new()
  local fromMethod = call(first[method], first)
  local fromFunction = call(torch[method], second)
  return base, fromFunction, rawequal(fromMethod[1], first), rawequal(fromFunction[1], second)
end

return function(case, name, arguments, options)
  options = options or {}
  local method = name:match('^%w+')

  if not options.resultOnly then
    case(name .. ' method', function(t)
      local list = prepare(t, arguments, CONTIGUOUS, options)
      local results = { callMethod(method, unpack(list)) }
      return results, rawequal(results[1], list[1])
    end)
    case(name .. ' strided', function(t)
      local list, base = prepare(t, arguments, METHOD_STRIDES, options)
      return { callMethod(method, unpack(list)) }, base
    end)
  end

  case(name .. ' function', function(t)
    local list, base = prepare(t, arguments, FUNCTION_STRIDES, options)
    return { torch[method](unpack(list)) }, base
  end)

  if not options.scalar then
    case(name .. ' result', function(t)
      return resultForm(t, method, (prepare(t, arguments, CONTIGUOUS, options)), options)
    end)
  end
end
